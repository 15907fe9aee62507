#pragma once

#include "engine/base/input_file.h"

#include <span>
#include <vector>

namespace quantscope {

/// How a model generates, by greedy search.
struct GenerationConfig {
    /// Stands in the prompt for the token of the language, where the model is to detect that.
    static constexpr std::int64_t anyLanguage = -1;

    /// The start token and the forced ones after it. It is empty for a model without an encoder.
    std::vector<std::int64_t> prompt;
    std::vector<std::int64_t> languages;
    std::vector<std::int64_t> ends;
    std::vector<std::int64_t> suppressed;
    std::vector<std::int64_t> suppressedFirst;
    std::size_t mostTokens = 0;
    std::vector<std::string> unapplied; ///< The settings that greedy search leaves out.

    /// Returns the best token that is not suppressed, after `generated` others.
    [[nodiscard]] std::int64_t choose(std::vector<float> logits, std::size_t generated) const;
    [[nodiscard]] std::int64_t chooseLanguage(const std::vector<float>& logits) const;
    [[nodiscard]] bool isEnd(std::int64_t token) const;
};

/// From the model's generation_config.json or, as in older folders, its config.json.
[[nodiscard]] GenerationConfig generationConfigOf(const Path& model);

} // namespace quantscope
