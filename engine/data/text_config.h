#pragma once

#include "engine/data/text/tokenizer.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

class Model;

/// Returns the .onnx file, or nothing for a model that was built in memory.
[[nodiscard]] Path modelPathOf(const Model& model);

/// What a model's folder says about text, beyond its tokenizer.json.
struct TextConfig {
    TokenizerOverrides overrides;
    std::optional<std::size_t> limit;     ///< The most tokens that the model's library feeds it.
    std::optional<std::size_t> positions; ///< The most tokens that the model has positions for.
    bool embedsSentences = false;         ///< Whether sentence-transformers pools its output.
    std::string prompt;                   ///< What sentence-transformers puts before each text.
    std::vector<Path> paths;              ///< The files that say so.
};

/// Reads the files beside the tokenizer.json and the model. `model` may be empty.
[[nodiscard]] TextConfig textConfigOf(const Path& model, const Path& tokenizer);

/// Returns the JSON in the model's config.json or, of a model for pictures too, its part for text.
/// It is null if there is no such file, or if that is not JSON and so another program's.
[[nodiscard]] nlohmann::json textModelConfigOf(const Path& model);

/// Returns the first of the keys that holds a usable count. transformers writes 1e30 for no limit.
[[nodiscard]] std::optional<std::size_t> countIn(const nlohmann::json& json,
                                                 std::initializer_list<const char*> keys);

} // namespace quantscope
