#pragma once

#include <array>
#include <string>
#include <vector>

namespace quantscope {

/// Something that both models have: the float model's, and then the quantized model's.
template <typename T>
using FloatAndQuantized = std::array<T, 2>;

struct MarkedToken {
    std::string text;
    bool isChanged = false;
};

/// The texts that both models make of a sample. Their words that differ are marked.
struct TextPair {
    FloatAndQuantized<std::vector<MarkedToken>> pieces; ///< They join into the texts.
    std::string transcript;                             ///< What was really said. It may be empty.
    std::string parting; ///< A sentence on where the texts part. It may be empty.

    /// Returns one model's text, with each marked piece between `before` and `after`.
    [[nodiscard]] std::string textOf(std::size_t model, std::string_view before = {},
                                     std::string_view after = {}) const
    {
        std::string text;
        for (const auto& [piece, isChanged] : pieces.at(model))
            text.append(isChanged ? before : "").append(piece).append(isChanged ? after : "");
        return text;
    }
};

} // namespace quantscope
