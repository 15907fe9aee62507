#include "engine/data/text/unicode.h"

#include "engine/base/error.h"

#include <QStringDecoder>
#include <algorithm>
#include <bit>

namespace quantscope {
namespace {

QString decodedFile(const Path& path)
{
    constexpr std::uint64_t mostBytes = 256'000'000;
    const MappedFile file(path);
    if (file.stamp().size > mostBytes)
        throw badInput(shown(path), " is larger than the ", formatBytes(mostBytes),
                       " that a text file may have.");
    const QByteArrayView bytes(file.text());
    QStringDecoder decoder(QStringDecoder::encodingForData(bytes).value_or(QStringDecoder::Utf8),
                           QStringDecoder::Flag::Stateless);
    QString text = decoder(bytes);
    file.stamp().requireUnchanged();
    if (decoder.hasError() || text.contains(QChar::Null))
        throw badInput(shown(path), " is not UTF-8 text. Save it again as UTF-8.");
    return text;
}

/// Says whether `byte` may stand at `place` in a sequence that starts with `first`. The narrower
/// ranges exclude overlong forms, surrogates and values past U+10FFFF.
bool continuesSequence(unsigned char first, std::size_t place, unsigned char byte)
{
    if (place == 1
        && ((first == 0xE0 && byte < 0xA0) || (first == 0xED && byte > 0x9F)
            || (first == 0xF0 && byte < 0x90) || (first == 0xF4 && byte > 0x8F)))
        return false;
    return first >= 0xC2 && first <= 0xF4 && byte >= 0x80 && byte <= 0xBF;
}

} // namespace

std::string readTextFile(const Path& path)
{
    // Each copy is freed before the next but one is made.
    const QByteArray text = decodedFile(path).replace("\r\n", "\n").replace('\r', '\n').toUtf8();
    return text.toStdString();
}

Character characterAt(std::string_view text, std::size_t at)
{
    const auto first = static_cast<unsigned char>(text[at]);
    const auto bytes = static_cast<std::size_t>(std::countl_one(first));
    if (bytes == 0)
        return {.code = first};
    char32_t code = first & (0x7FU >> bytes);
    for (const unsigned char byte : text.substr(at + 1, bytes - 1))
        code = (code << 6U) | (byte & 0x3FU);
    return {.code = code, .bytes = bytes};
}

std::size_t characterStart(std::string_view text, std::size_t at)
{
    if (at >= text.size())
        return text.size();
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U)
        --at;
    return at;
}

std::string repairedUtf8(std::string_view bytes)
{
    std::string text;
    while (!bytes.empty()) {
        const auto first = static_cast<unsigned char>(bytes.front());
        const auto wanted = static_cast<std::size_t>(std::countl_one(first));
        std::size_t length = 1;
        while (length < std::min(wanted, bytes.size())
               && continuesSequence(first, length, static_cast<unsigned char>(bytes[length])))
            ++length;
        const bool isWhole = wanted == 0 || (wanted > 1 && length == wanted);
        text += isWhole ? bytes.substr(0, length) : "\uFFFD";
        bytes.remove_prefix(length);
    }
    return text;
}

std::string fromUtf32(std::string_view bytes, bool isBigEndian)
{
    QStringDecoder decoder(isBigEndian ? QStringDecoder::Utf32BE : QStringDecoder::Utf32LE);
    return QString(decoder(QByteArrayView(bytes))).toStdString();
}

} // namespace quantscope
