#include "engine/data/text/text_steps.h"

#include "engine/data/text/character_map.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/metaspace.h"
#include "engine/data/text/pattern.h"
#include "engine/data/text/replacement.h"

#include <QStringDecoder>
#include <algorithm>

namespace quantscope {
namespace {

using Json = nlohmann::json;
using Category = QChar::Category;

/// A normalizer that looks no further than a character and those that lean on it.
using LocalStep = std::function<QString(const QString&)>;

/// `tokenizers` goes by the tables of Unicode 8 for BERT's categories, and takes any later
/// character for a letter.
Category oldCategoryOf(char32_t c)
{
    constexpr std::array<std::pair<char32_t, Category>, 6> changedSince{
        {{0x166D, QChar::Punctuation_Other},
         {0x1734, QChar::Mark_NonSpacing},
         {0x1885, QChar::Letter_Other},
         {0x1886, QChar::Letter_Other},
         {0xA9BD, QChar::Mark_SpacingCombining},
         {0x111C9, QChar::Punctuation_Other}}};
    const auto* changed =
        std::ranges::find(changedSince, c, [](const auto& row) { return row.first; });
    if (changed != changedSince.end())
        return changed->second;
    return QChar::unicodeVersion(c) <= QChar::Unicode_8_0 ? QChar::category(c)
                                                          : QChar::Letter_Other;
}

bool hasCategory(char32_t c, std::initializer_list<Category> categories)
{
    return std::ranges::count(categories, oldCategoryOf(c)) > 0;
}

bool isHan(char32_t c)
{
    constexpr std::array<std::pair<char32_t, char32_t>, 7> blocks{{{0x3400, 0x4DBF},
                                                                   {0x4E00, 0x9FFF},
                                                                   {0xF900, 0xFAFF},
                                                                   {0x20000, 0x2A6DF},
                                                                   {0x2A700, 0x2B81F},
                                                                   {0x2B920, 0x2CEAF},
                                                                   {0x2F800, 0x2FA1F}}};
    return std::ranges::any_of(blocks,
                               [c](auto block) { return c >= block.first && c <= block.second; });
}

bool isBertPunctuation(char32_t c)
{
    if (c < 128)
        return c > ' ' && c < 127 && !QChar::isLetterOrNumber(c);
    const Category category = oldCategoryOf(c);
    return category >= QChar::Punctuation_Connector && category <= QChar::Punctuation_Other;
}

/// `text` with each character replaced by what `append` adds for it.
QString mapped(const QString& text, const std::function<void(char32_t, std::u32string&)>& append)
{
    std::u32string result = U" "; // Qt would take a first U+FEFF or U+FFFE for a byte order mark.
    for (const char32_t c : text.toStdU32String())
        append(c, result);
    return QString::fromStdU32String(result).remove(0, 1);
}

bool isBertAccent(char32_t c)
{
    return oldCategoryOf(c) == QChar::Mark_NonSpacing;
}

/// The normalizer "StripAccents" goes by Unicode 9, since when three characters have changed sides.
bool isMarkInUnicode9(char32_t c)
{
    return c == 0x1CF2 || c == 0x1CF3
        || (c != 0x111C9 && QChar::isMark(c) && QChar::unicodeVersion(c) <= QChar::Unicode_9_0);
}

QString withoutMarks(const QString& text, bool (*isMark)(char32_t))
{
    return mapped(text, [isMark](char32_t c, std::u32string& result) {
        if (!isMark(c))
            result += c;
    });
}

LocalStep bertNormalizer(const Json& json)
{
    const bool lowers = valueOr(json, "lowercase", true);
    return [lowers, cleans = valueOr(json, "clean_text", true),
            partsHan = valueOr(json, "handle_chinese_chars", true),
            strips = valueOr(json, "strip_accents", lowers)](const QString& original) {
        QString text = mapped(original, [=](char32_t c, std::u32string& result) {
            const bool isControl =
                c != '\t' && c != '\n' && c != '\r'
                && hasCategory(
                    c, {QChar::Other_Control, QChar::Other_Format, QChar::Other_PrivateUse});
            if (cleans && (isControl || c == QChar::ReplacementCharacter))
                return;
            if (partsHan && isHan(c))
                result += {U' ', c, U' '};
            else
                result += cleans && QChar::isSpace(c) ? U' ' : c;
        });
        if (strips)
            text = withoutMarks(text.normalized(QString::NormalizationForm_D, QChar::Unicode_9_0),
                                isBertAccent);
        return lowers ? text.toLower() : text;
    };
}

/// Each match is a word, and so is what lies between them unless `keepsOnlyMatches`.
PreTokenizer::Step byPattern(const std::string& source, bool keepsOnlyMatches)
{
    return [pattern = Pattern(source), keepsOnlyMatches](std::string_view text, bool,
                                                         const TextSink& take) {
        std::size_t done = 0;
        pattern.forEachMatch(text, [&](Pattern::Match match) {
            if (!keepsOnlyMatches)
                take(text.substr(done, match.start - done));
            take(text.substr(match.start, match.end - match.start));
            done = match.end;
        });
        if (!keepsOnlyMatches)
            take(text.substr(done));
    };
}

/// White space parts the words. With `isolatesPunctuation`, each such character is a word too.
PreTokenizer::Step byWhiteSpace(bool isolatesPunctuation)
{
    return [isolatesPunctuation](std::string_view text, bool, const TextSink& take) {
        std::size_t done = 0;
        for (std::size_t at = 0; at < text.size();) {
            const auto [c, bytes] = characterAt(text, at);
            if (const bool isSpace = QChar::isSpace(c);
                isSpace || (isolatesPunctuation && isBertPunctuation(c))) {
                take(text.substr(done, at - done));
                take(text.substr(at, isSpace ? 0 : bytes));
                done = at + bytes;
            }
            at += bytes;
        }
        take(text.substr(done));
    };
}

void addByteLevel(const Json& json, PreTokenizer& result)
{
    result.isByteLevel = true;
    if (valueOr(json, "add_prefix_space", true))
        result.steps.emplace_back([](std::string_view text, bool, const TextSink& take) {
            take(text.starts_with(' ') ? text : std::string(" ").append(text));
        });
    if (valueOr(json, "use_regex", true)) // This is GPT-2's pattern.
        result.steps.push_back(byPattern(
            R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)",
            false));
}

void addPreTokenizer(const Json& json, PreTokenizer& result, bool isNested)
{
    const auto type = json.at("type").get<std::string>();
    if (result.isByteLevel)
        refuseTokenizerPart(concat("the pre-tokenizer ", inQuotes(type), " after ByteLevel"));
    if (type == "Sequence" && !isNested) {
        for (const Json& step : json.at("pretokenizers"))
            addPreTokenizer(step, result, true);
    } else if (type == "ByteLevel") {
        addByteLevel(json, result);
    } else if (type == "BertPreTokenizer" || type == "WhitespaceSplit") {
        result.steps.push_back(byWhiteSpace(type == "BertPreTokenizer"));
    } else if (type == "Metaspace") {
        result.steps.emplace_back(Metaspace(json));
    } else if (type == "Digits") {
        result.steps.push_back(
            byPattern(valueOr(json, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)", false));
    } else if (type == "Split" && json.at("pattern").contains("Regex")
               && json.at("behavior")
                   == (valueOr(json, "invert", false) ? "Removed" : "Isolated")) {
        result.steps.push_back(
            byPattern(json["pattern"]["Regex"].get<std::string>(), valueOr(json, "invert", false)));
    } else {
        refuseTokenizerPart("the pre-tokenizer " + inQuotes(type));
    }
}

/// SentencePiece's cleaning for translation, which drops control characters and unifies spaces.
void appendAsNmt(char32_t c, std::u32string& result)
{
    constexpr std::u32string_view spaces = U"\t\n\f\r\u1680\u2028\u2029\u2581\uFEFF\uFFFD";
    if (spaces.find(c) != std::u32string_view::npos || (c >= 0x200B && c <= 0x200F))
        result += U' ';
    else if (c == 0 || (c >= ' ' && c != 0x7F && c != 0x8F && c != 0x9F))
        result += c;
}

LocalStep localNormalizer(const Json& json)
{
    const auto type = json.at("type").get<std::string>();
    if (type == "BertNormalizer")
        return bertNormalizer(json);
    if (type == "Lowercase")
        return [](const QString& text) { return text.toLower(); };
    if (type == "Nmt")
        return [](const QString& text) { return mapped(text, appendAsNmt); };
    if (type == "StripAccents")
        return [](const QString& text) { return withoutMarks(text, isMarkInUnicode9); };
    constexpr std::array forms{"NFD", "NFC", "NFKD", "NFKC"}; // In the order of Qt's.
    const auto* form = std::ranges::find(forms, type);
    if (form == forms.end())
        refuseTokenizerPart("the normalizer " + inQuotes(type));
    return [place = form - forms.begin()](const QString& text) {
        return text.normalized(static_cast<QString::NormalizationForm>(place), QChar::Unicode_9_0);
    };
}

/// Says whether a normalizer could join the character to the one before it, or drop it and so join
/// its neighbours. The ranges hold Hangul's letters, which compose, and the half-width forms.
bool leansBack(char32_t c)
{
    return QChar::isMark(c) || !QChar::isPrint(c) || (c >= 0x1100 && c <= 0x11FF)
        || (c >= 0x3130 && c <= 0x318F) || c >= 0xFF9E;
}

/// Returns the length of a first piece of `text` that can be normalized by itself.
std::size_t normalizablePiece(std::string_view text)
{
    constexpr std::size_t usualBytes = std::size_t{1} << 14U; // Its copies stay in the cache.
    std::size_t end = characterStart(text, usualBytes);
    while (end < std::min(text.size(), 2 * usualBytes) && leansBack(characterAt(text, end).code))
        end += characterAt(text, end).bytes;
    return end;
}

/// Runs the step piece by piece, so that a long text is never held as UTF-16.
Normalizer::Step inPieces(LocalStep step)
{
    return [step = std::move(step)](std::string_view text) {
        std::string result;
        result.reserve(3 * text.size()); // Hangul triples when it is decomposed.
        QStringDecoder decoder(QStringDecoder::Utf8, QStringDecoder::Flag::ConvertInitialBom);
        while (!text.empty()) {
            const std::size_t bytes = normalizablePiece(text);
            result += step(decoder(QByteArrayView(text.substr(0, bytes)))).toStdString();
            text.remove_prefix(bytes);
        }
        return result;
    };
}

Normalizer::Step stripNormalizer(const Json& json)
{
    return [left = json.at("strip_left").get<bool>(),
            right = json.at("strip_right").get<bool>()](std::string_view text) {
        while (left && !text.empty() && QChar::isSpace(characterAt(text, 0).code))
            text.remove_prefix(characterAt(text, 0).bytes);
        while (right && !text.empty()) {
            const std::size_t last = characterStart(text, text.size() - 1);
            if (!QChar::isSpace(characterAt(text, last).code))
                break;
            text = text.substr(0, last);
        }
        return std::string(text);
    };
}

Normalizer::Step singleNormalizer(const Json& json)
{
    const auto type = json.at("type").get<std::string>();
    if (type == "Precompiled")
        return CharacterMap(valueOr<std::string>(json, "precompiled_charsmap", ""));
    if (type == "Replace")
        return Replacement(json);
    if (type == "Strip")
        return stripNormalizer(json);
    if (type == "Prepend")
        return [start = json.at("prepend").get<std::string>()](std::string_view text) {
            return std::string(start).append(text);
        };
    return inPieces(localNormalizer(json));
}

} // namespace

void Normalizer::apply(std::string_view text, const TextSink& take) const
{
    std::string result;
    for (auto step = steps.begin(); step != steps.end() && !text.empty(); ++step) {
        result = (*step)(text);
        text = result;
    }
    take(text);
}

void PreTokenizer::split(std::string_view text, bool isFirst, const TextSink& take,
                         std::size_t firstStep) const
{
    if (text.empty())
        return;
    if (firstStep == steps.size())
        take(text);
    else
        steps[firstStep](text, isFirst, [&](std::string_view word) {
            split(word, isFirst && word.data() == text.data(), take, firstStep + 1);
        });
}

Normalizer readNormalizer(const nlohmann::json& json, bool lowersCaseFirst)
{
    Normalizer result;
    if (lowersCaseFirst)
        result.steps.push_back(singleNormalizer({{"type", "Lowercase"}}));
    if (!json.is_null() && json.at("type") == "Sequence")
        std::ranges::transform(json.at("normalizers"), std::back_inserter(result.steps),
                               singleNormalizer);
    else if (!json.is_null())
        result.steps.push_back(singleNormalizer(json));
    return result;
}

PreTokenizer readPreTokenizer(const nlohmann::json& json)
{
    PreTokenizer result;
    if (!json.is_null())
        addPreTokenizer(json, result, false);
    return result;
}

void refuseTokenizerPart(const std::string& part)
{
    throw badInput(
        "it has ", part,
        ", which cannot be run here. Tokenize the "
        "text with Hugging Face's 'tokenizers', save each sample's inputs as a .npz file, "
        "and give their folder as the data.");
}

} // namespace quantscope
