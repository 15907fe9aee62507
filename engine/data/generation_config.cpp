#include "engine/data/generation_config.h"

#include "engine/data/model_folder.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text_config.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// Whisper gives a window at most so many. A longer answer is mostly one that repeats itself.
constexpr std::size_t longestAnswer = 224;

std::vector<std::int64_t> tokensAt(const nlohmann::json& json, const char* key)
{
    const nlohmann::json& value = partOf(json, key);
    return value.is_number() ? std::vector{value.get<std::int64_t>()}
                             : valueOr(json, key, std::vector<std::int64_t>());
}

/// Returns the tokens that follow the start token. Each entry of the list is a place and a token.
std::vector<std::int64_t> forcedTokensOf(const nlohmann::json& json)
{
    std::vector<std::int64_t> forced = tokensAt(json, "forced_bos_token_id");
    for (const nlohmann::json& entry : partOf(json, "forced_decoder_ids")) {
        const auto place = entry.at(0).get<std::size_t>();
        if (place == 0 || place > forced.size() + 1)
            throw badInput("its 'forced_decoder_ids' leave out a place before ", place, '.');
        forced.resize(std::max(forced.size(), place));
        forced[place - 1] =
            entry.at(1).is_null() ? GenerationConfig::anyLanguage : entry.at(1).get<std::int64_t>();
    }
    return forced;
}

/// Whisper's prompt names the language and the task, and asks for no timestamps.
void completeWhisperPrompt(const nlohmann::json& json, GenerationConfig& config)
{
    std::vector<std::int64_t>& prompt = config.prompt;
    const std::vector<std::int64_t> noTimestamps = tokensAt(json, "no_timestamps_token_id");
    for (const std::int64_t token : noTimestamps)
        std::erase(prompt, token);
    if (const nlohmann::json& languages = partOf(json, "lang_to_id");
        !languages.empty() && valueOr(json, "is_multilingual", true)) {
        for (const nlohmann::json& token : languages)
            config.languages.push_back(token.get<std::int64_t>());
        prompt.resize(3, GenerationConfig::anyLanguage);
        if (const auto name = valueOr<std::string>(json, "language", ""); !name.empty()) {
            const std::string key = name.starts_with("<|") ? name : concat("<|", name, "|>");
            if (languages.contains(key))
                prompt[1] = languages[key].get<std::int64_t>();
            else
                config.unapplied.emplace_back("'language', which is no language code");
        }
        if (!partOf(json, "task").is_null() || prompt[2] == GenerationConfig::anyLanguage)
            json.at("task_to_id")
                .at(valueOr<std::string>(json, "task", "transcribe"))
                .get_to(prompt[2]);
    }
    if (!valueOr(json, "return_timestamps", false))
        std::ranges::copy(noTimestamps, std::back_inserter(prompt));
}

GenerationConfig readGenerationConfig(const nlohmann::json& json)
{
    GenerationConfig config{
        .prompt = tokensAt(json, "decoder_start_token_id"),
        .ends = tokensAt(json, "eos_token_id"),
        .suppressed = tokensAt(json, "suppress_tokens"),
        .suppressedFirst = tokensAt(json, "begin_suppress_tokens"),
        .mostTokens =
            std::min(countIn(json, {"max_new_tokens"}).value_or(SIZE_MAX), longestAnswer)};
    for (const nlohmann::json& word : partOf(json, "bad_words_ids")) {
        if (word.size() == 1 && !config.isEnd(word.front().get<std::int64_t>()))
            config.suppressed.push_back(word.front().get<std::int64_t>());
    }
    if (!config.prompt.empty()) {
        std::ranges::copy(forcedTokensOf(json), std::back_inserter(config.prompt));
        completeWhisperPrompt(json, config);
    }
    if (config.languages.empty()
        && std::ranges::count(config.prompt, GenerationConfig::anyLanguage) > 0)
        throw badInput(
            "its 'forced_decoder_ids' leave the language open, and it has no 'lang_to_id'.");
    if (const auto length = countIn(json, {"max_length"});
        length && !countIn(json, {"max_new_tokens"}))
        config.mostTokens = std::clamp<std::size_t>(
            *length - std::min(*length, config.prompt.size()), 1, longestAnswer);
    for (const auto& [key, neutral] : {std::pair{"num_beams", 1},
                                       {"repetition_penalty", 1},
                                       {"no_repeat_ngram_size", 0},
                                       {"min_length", 0}}) {
        if (valueOr<double>(json, key, neutral) != neutral)
            config.unapplied.push_back(inQuotes(key));
    }
    if (valueOr(json, "do_sample", false))
        config.unapplied.emplace_back("'do_sample'");
    return config;
}

} // namespace

std::int64_t GenerationConfig::choose(std::vector<float> logits, std::size_t generated) const
{
    const auto suppress = [&logits](std::int64_t token) {
        if (token >= 0 && token < std::ssize(logits))
            logits[token] = -INFINITY;
    };
    std::ranges::for_each(suppressed, suppress);
    if (generated == 0)
        std::ranges::for_each(suppressedFirst, suppress);
    return std::ranges::max_element(logits) - logits.begin();
}

std::int64_t GenerationConfig::chooseLanguage(const std::vector<float>& logits) const
{
    return std::ranges::max(languages, {}, [&logits](std::int64_t token) {
        return token >= 0 && token < std::ssize(logits) ? logits[token] : -INFINITY;
    });
}

bool GenerationConfig::isEnd(std::int64_t token) const
{
    return std::ranges::count(ends, token) > 0;
}

GenerationConfig generationConfigOf(const Path& model)
{
    for (const char* name : {"generation_config.json", "config.json"}) {
        if (const Path path = companionOf(model, name); !path.empty())
            return readJsonFile(path, readGenerationConfig);
    }
    return {.mostTokens = longestAnswer};
}

} // namespace quantscope
