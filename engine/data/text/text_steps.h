#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

// The steps of a tokenizer.json before its model, each as Hugging Face's `tokenizers` does it.
// They pass UTF-8 text on piece by piece, so that a long text is never held as a list of words.

/// Takes a piece of text, which lives only as long as the call.
using TextSink = std::function<void(std::string_view)>;

struct Normalizer {
    using Step = std::function<std::string(std::string_view)>;

    std::vector<Step> steps;

    /// Hands over the whole normalized text at once.
    void apply(std::string_view text, const TextSink& take) const;
};

struct PreTokenizer {
    /// The flag says whether the piece starts the whole text.
    using Step = std::function<void(std::string_view, bool, const TextSink&)>;

    std::vector<Step> steps;  ///< Each cuts every word so far into further words.
    bool isByteLevel = false; ///< Whether the model then sees each word's bytes.

    /// Hands over each word that the steps from `firstStep` on make. None is empty.
    void split(std::string_view text, bool isFirst, const TextSink& take,
               std::size_t firstStep = 0) const;
};

/// Both take null for none, and throw on a type that is not known here.
[[nodiscard]] Normalizer readNormalizer(const nlohmann::json& json, bool lowersCaseFirst);
[[nodiscard]] PreTokenizer readPreTokenizer(const nlohmann::json& json);

/// Throws the message for a part of a tokenizer that is not known here, such as "the normalizer
/// 'X'".
[[noreturn]] void refuseTokenizerPart(const std::string& part);

} // namespace quantscope
