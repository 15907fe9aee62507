#pragma once

#include "engine/base/input_file.h"

#include <map>
#include <optional>
#include <string>

namespace quantscope {

/// The tokens of a speech model that scores each of them at every step, as a model does that was
/// trained by connectionist temporal classification (CTC).
struct CtcVocabulary {
    std::map<std::int64_t, std::string> tokens;
    std::int64_t blank = 0; ///< The token for a step at which nothing new is said.
    std::string wordDelimiter = "|";
    bool holdsPhonemes = false; ///< Whether each token is written apart, as if it were a word.

    /// Returns "<unk>" for a number that has no token.
    [[nodiscard]] std::string tokenAt(std::int64_t number) const;

    /// Spells out the best token of each step. Repeats are merged, and then blanks are dropped.
    [[nodiscard]] std::string decode(std::span<const std::int64_t> steps) const;
};

/// Reads the model's vocab.json, with what its tokenizer's other files add. It is unset if there is
/// no such file.
[[nodiscard]] std::optional<CtcVocabulary> ctcVocabularyOf(const Path& model);

} // namespace quantscope
