#include "engine/data/ctc_vocabulary.h"

#include "engine/data/model_folder.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text_config.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A special token is saved as its text, or as an object that holds the text under "content".
std::string specialTokenIn(const nlohmann::json& settings, const char* key, const char* usual)
{
    const nlohmann::json& token = partOf(settings, key);
    const nlohmann::json& text = token.is_object() ? partOf(token, "content") : token;
    return text.is_string() ? text.get<std::string>() : usual;
}

} // namespace

std::string CtcVocabulary::tokenAt(std::int64_t number) const
{
    const auto found = tokens.find(number);
    return found != tokens.end() ? found->second : "<unk>";
}

std::string CtcVocabulary::decode(std::span<const std::int64_t> steps) const
{
    std::string text;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps[i] == blank || (i > 0 && steps[i] == steps[i - 1]))
            continue;
        const std::string token = tokenAt(steps[i]);
        if (token != wordDelimiter)
            text += token;
        if (token == wordDelimiter || holdsPhonemes)
            text += ' ';
    }
    return std::string(trimmed(text));
}

std::optional<CtcVocabulary> ctcVocabularyOf(const Path& model)
{
    const Path path = companionOf(model, "vocab.json");
    if (path.empty())
        return std::nullopt;
    const Path settingsPath = companionOf(model, "tokenizer_config.json");
    const nlohmann::json settings = settingsPath.empty()
        ? nullptr
        : readJsonFile(settingsPath, [](nlohmann::json json) { return json; });
    CtcVocabulary vocabulary{.wordDelimiter = specialTokenIn(settings, "word_delimiter_token", "|"),
                             .holdsPhonemes = partOf(settings, "tokenizer_class")
                                 == "Wav2Vec2PhonemeCTCTokenizer"};
    const auto addTokens = [&](const nlohmann::json& json) {
        // A model for many languages has a vocabulary for each.
        const nlohmann::json& own =
            partOf(json, specialTokenIn(settings, "target_lang", "").c_str());
        for (const auto& [token, number] :
             (own.is_object() ? own : json).get<std::map<std::string, std::int64_t>>())
            vocabulary.tokens.emplace(number, token);
    };
    readJsonFile(path, addTokens);
    if (const Path added = companionOf(model, "added_tokens.json"); !added.empty())
        readJsonFile(added, addTokens);

    const std::string padding = specialTokenIn(settings, "pad_token", "<pad>");
    const auto blank = std::ranges::find(vocabulary.tokens, padding,
                                         [](const auto& entry) { return entry.second; });
    vocabulary.blank = blank != vocabulary.tokens.end()
        ? blank->first
        : static_cast<std::int64_t>(
              countIn(textModelConfigOf(model), {"pad_token_id"}).value_or(0));
    return vocabulary;
}

} // namespace quantscope
