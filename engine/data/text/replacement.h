#pragma once

#include "engine/data/text/pattern.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

/// Returns the text with `content` for each occurrence of `literal`, unless that is empty.
[[nodiscard]] std::string withReplaced(std::string_view text, std::string_view literal,
                                       std::string_view content);

/// The step "Replace" of a tokenizer.json, which serves as a normalizer and as a decoder.
class Replacement {
public:
    explicit Replacement(const nlohmann::json& json);

    [[nodiscard]] std::string operator()(std::string_view text) const;

private:
    std::optional<Pattern> m_pattern;
    std::string m_literal; ///< It is looked for if there is no pattern.
    std::string m_content;
};

} // namespace quantscope
