#include "engine/data/text/character_map.h"

#include "engine/base/error.h"
#include "engine/data/text/pattern.h"
#include "engine/data/text/unicode.h"

#include <QByteArray>
#include <QtEndian>

namespace quantscope {
namespace {

// A unit of the trie with its top bit set holds the place of a replacement. Any other is a node:
// bits 0 to 7 are the byte that leads to it, bit 8 says that a key ends there, and the rest locate
// its children. The child for the byte zero holds the key's replacement.
constexpr std::uint32_t valueBit = 1U << 31U;
constexpr std::uint32_t endsKeyBit = 1U << 8U;
constexpr std::uint32_t farChildrenBit = 1U << 9U;

/// Returns the place of the child for `byte` of the node `unit`, which lies at `place`.
std::size_t childPlace(std::size_t place, std::uint32_t unit, unsigned char byte)
{
    const std::size_t distance = unit >> 10U;
    return place ^ ((unit & farChildrenBit) != 0 ? distance << 8U : distance) ^ byte;
}

/// Says whether the text starts with a grapheme of one ASCII character.
bool startsWithLoneAscii(std::string_view text)
{
    return text.size() > 1 && text[0] != '\r'
        && static_cast<unsigned char>(text[0] | text[1]) < 128;
}

} // namespace

CharacterMap::CharacterMap(std::string_view base64)
{
    // This is empty if the text is not Base64.
    const QByteArray table = *QByteArray::fromBase64Encoding(
        QByteArrayView(base64).toByteArray(), QByteArray::AbortOnBase64DecodingErrors);
    constexpr qsizetype unitBytes = sizeof(std::uint32_t);
    const qsizetype units =
        table.size() >= unitBytes ? qFromLittleEndian<quint32>(table.data()) / unitBytes : 0;
    if (units > 0 && units < table.size() / unitBytes) {
        m_units.resize(units);
        qFromLittleEndian<quint32>(table.data() + unitBytes, units, m_units.data());
        m_replacements = table.sliced((1 + units) * unitBytes).toStdString();
    }
    if (m_units.empty() || repairedUtf8(m_replacements) != m_replacements || !staysInside())
        throw badInput("its 'precompiled_charsmap' is damaged. Download it again.");
}

bool CharacterMap::staysInside() const
{
    for (std::size_t place = 0; place < m_units.size(); ++place) {
        const std::uint32_t unit = m_units[place];
        if (place > 0 && (unit & valueBit) != 0)
            continue;
        const std::size_t leaf = childPlace(place, unit, 0);
        if ((leaf | 0xFFU) >= m_units.size())
            return false;
        // Past the end, characterStart() gives the end.
        const std::size_t start = m_units[leaf] & ~valueBit;
        if ((unit & endsKeyBit) != 0 && characterStart(m_replacements, start) != start)
            return false;
    }
    return true;
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const
{
    std::size_t place = 0;
    for (const unsigned char byte : text) {
        place = childPlace(place, m_units[place], byte);
        const std::uint32_t unit = m_units[place];
        if (byte == 0 || (unit & (valueBit | 0xFFU)) != byte)
            break;
        if ((unit & endsKeyBit) != 0)
            return m_replacements.c_str() + (m_units[childPlace(place, unit, 0)] & ~valueBit);
    }
    return std::nullopt;
}

/// SentencePiece replaces the longest key at each place, but `tokenizers` does not. It replaces the
/// whole of a short grapheme if that starts with a key, and otherwise goes character by character.
void CharacterMap::appendGrapheme(std::string_view grapheme, std::string& result) const
{
    constexpr std::size_t mostBytesOfShort = 5;
    if (grapheme.size() <= mostBytesOfShort) {
        if (const std::optional<std::string_view> whole = find(grapheme)) {
            result += *whole;
            return;
        }
    }
    while (!grapheme.empty()) {
        const std::string_view character = grapheme.substr(0, characterAt(grapheme, 0).bytes);
        result += find(character).value_or(character);
        grapheme.remove_prefix(character.size());
    }
}

std::string CharacterMap::operator()(std::string_view text) const
{
    // These are Unicode's extended grapheme clusters. Qt's differ in the Indic scripts and Thai.
    static const Pattern graphemes(R"(\X)");
    // Oniguruma counts back over a whole row of flags for each one, so it sees little at a time.
    constexpr std::size_t usualWindow = 128;
    std::string result;
    result.reserve(text.size());
    for (std::size_t bytes = usualWindow; !text.empty();) {
        for (; startsWithLoneAscii(text); text.remove_prefix(1))
            appendGrapheme(text.substr(0, 1), result);
        const std::string_view window = text.substr(0, characterStart(text, bytes));
        std::size_t done = 0;
        graphemes.forEachMatch(window, [&](Pattern::Match match) {
            // The window's last grapheme may go on beyond it.
            if (match.end < window.size() || match.end == text.size()) {
                appendGrapheme(window.substr(done, match.end - done), result);
                done = match.end;
            }
        });
        text.remove_prefix(done);
        bytes = done > 0 ? usualWindow : 2 * bytes;
    }
    return result;
}

} // namespace quantscope
