#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace quantscope {

/// The decoder of a tokenizer.json, which joins tokens into text as `tokenizers` does.
class TokenDecoder {
public:
    using Tokens = std::vector<std::string>;
    using Step = std::function<void(Tokens&)>;

    /// Takes null for none, which puts a space between the tokens.
    explicit TokenDecoder(const nlohmann::json& json);

    /// Returns valid UTF-8. Throws if the decoder is of a type that is not known here, which the
    /// constructor lets pass because encoding needs no decoder.
    [[nodiscard]] std::string joined(Tokens tokens) const;

private:
    std::vector<Step> m_steps;
};

} // namespace quantscope
