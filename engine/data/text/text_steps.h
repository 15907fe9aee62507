#pragma once

#include <QStringList>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace quantscope {

// The steps of a tokenizer.json before its model, each as Hugging Face's `tokenizers` does it.

using Normalizer = std::function<QString(const QString&)>;

struct PreTokenizer {
    /// Each cuts every word so far into further words.
    std::vector<std::function<void(const QString&, QStringList&)>> steps;
    bool isByteLevel = false; ///< Whether the model then sees each word's bytes.

    [[nodiscard]] QStringList split(const QString& text) const;
};

/// Both take null for none, and throw on a type that is not known here.
[[nodiscard]] Normalizer readNormalizer(const nlohmann::json& json);
[[nodiscard]] PreTokenizer readPreTokenizer(const nlohmann::json& json);

/// Throws the message for a part of a tokenizer that is not known here, such as "the model
/// Unigram".
[[noreturn]] void refuseTokenizerPart(const std::string& part);

} // namespace quantscope
