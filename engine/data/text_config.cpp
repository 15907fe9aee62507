// These files are read. Where they disagree, the earlier one wins.
//
// - sentence_bert_config.json gives `max_seq_length` and `do_lower_case`.
// - tokenizer_config.json gives `model_max_length`, `truncation_side`, `padding_side`, `pad_token`
//   and, as in transformers, `do_lower_case`, `strip_accents`, `tokenize_chinese_chars` and
//   `add_prefix_space`.
// - tokenizer.json gives `truncation` and `padding`.
// - config.json gives `max_position_embeddings`, which also caps the other limits.
// - config_sentence_transformers.json gives the default prompt.
#include "engine/data/text_config.h"

#include "engine/data/model_folder.h"
#include "engine/data/pooling.h"
#include "engine/data/text/json_file.h"
#include "engine/model/model.h"

#include <algorithm>

namespace quantscope {
namespace {

std::optional<bool> isLeftAt(const nlohmann::json& json, const char* key)
{
    const nlohmann::json& side = partOf(json, key);
    if (side.is_null())
        return std::nullopt;
    if (side != "left" && side != "right")
        throw badInput("its ", inQuotes(key), " is neither 'left' nor 'right'.");
    return side == "left";
}

void readTokenizerConfig(const nlohmann::json& json, TextConfig& config)
{
    config.limit = countIn(json, {"model_max_length", "max_len"});
    config.overrides.truncatesLeft = isLeftAt(json, "truncation_side");
    config.overrides.padsLeft = isLeftAt(json, "padding_side");
    const nlohmann::json& token = partOf(json, "pad_token");
    config.overrides.paddingToken =
        token.is_string() ? token.get<std::string>() : valueOr<std::string>(token, "content", "");
    // Each of transformers' classes for one family of models lets these override tokenizer.json.
    const auto type = valueOr<std::string>(json, "tokenizer_class", "");
    if (type.starts_with("PreTrainedTokenizer") || type == "TokenizersBackend")
        return;
    for (const auto& [key, ownKey] : {std::pair{"do_lower_case", "lowercase"},
                                      {"strip_accents", "strip_accents"},
                                      {"tokenize_chinese_chars", "handle_chinese_chars"},
                                      {"add_prefix_space", "add_prefix_space"}}) {
        if (const nlohmann::json& value = partOf(json, key); value.is_boolean())
            config.overrides.switches[ownKey] = value.get<bool>();
    }
}

void readSentenceConfig(const nlohmann::json& json, TextConfig& config)
{
    if (const std::optional<std::size_t> limit = countIn(json, {"max_seq_length"}))
        config.limit = limit;
    config.overrides.lowersCase = valueOr(json, "do_lower_case", false);
}

void readDefaultPrompt(const nlohmann::json& json, TextConfig& config)
{
    if (const auto name = valueOr<std::string>(json, "default_prompt_name", ""); !name.empty())
        json.at("prompts").at(name).get_to(config.prompt);
}

std::optional<std::size_t> positionsIn(const nlohmann::json& json)
{
    // These models keep the first two positions for padding.
    constexpr std::array offsetTypes{
        "roberta",   "xlm-roberta", "xlm-roberta-xl", "roberta-prelayernorm",
        "camembert", "mpnet",       "longformer",     "data2vec-text",
        "ibert",     "luke",        "xmod",           "clap_text_model"};
    const std::size_t offset =
        std::ranges::any_of(
            offsetTypes, [&json](const char* type) { return partOf(json, "model_type") == type; })
        ? 2
        : 0;
    const std::size_t count = countIn(json, {"max_position_embeddings", "n_positions"}).value_or(0);
    return count > offset ? std::optional(count - offset) : std::nullopt;
}

} // namespace

Path modelPathOf(const Model& model)
{
    const std::vector<Path> paths = model.paths();
    return paths.empty() ? Path() : paths.front();
}

std::optional<std::size_t> countIn(const nlohmann::json& json,
                                   std::initializer_list<const char*> keys)
{
    constexpr double placeholder = 1e9; // No model takes as many, and 2^31 - 1 is written too.
    for (const char* key : keys) {
        const nlohmann::json& value = partOf(json, key);
        if (value.is_number() && value.get<double>() >= 1 && value.get<double>() < placeholder)
            return value.get<std::size_t>();
    }
    return std::nullopt;
}

nlohmann::json textModelConfigOf(const Path& model)
{
    const Path path = companionOf(model, "config.json");
    if (path.empty())
        return {};
    nlohmann::json json = nlohmann::json::parse(MappedFile(path).text(), nullptr, false);
    if (json.contains("text_config"))
        return std::move(json["text_config"]);
    return json.is_object() ? std::move(json) : nlohmann::json();
}

TextConfig textConfigOf(const Path& model, const Path& tokenizer)
{
    TextConfig config{.positions = positionsIn(textModelConfigOf(model)),
                      .embedsSentences = !poolingFileOf(model).empty(),
                      .paths = {companionOf(model, "config.json"),
                                companionOf(model, "genai_config.json"),
                                companionOf(model, "modules.json"), poolingFileOf(model)}};
    const auto read = [&](const char* name, void (*apply)(const nlohmann::json&, TextConfig&)) {
        // A tokenizer that is named from elsewhere brings its own settings.
        Path path = tokenizer != companionOf(model, "tokenizer.json") ? companionOf(tokenizer, name)
                                                                      : Path();
        if (path.empty())
            path = companionOf(model, name);
        if (!path.empty())
            readJsonFile(path, [&](const nlohmann::json& json) { apply(json, config); });
        config.paths.push_back(path);
    };
    read("tokenizer_config.json", readTokenizerConfig);
    read("sentence_bert_config.json", readSentenceConfig);
    read("config_sentence_transformers.json", readDefaultPrompt);
    std::erase(config.paths, Path());
    return config;
}

} // namespace quantscope
