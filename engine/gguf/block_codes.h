#pragma once

#include "engine/quant/histogram.h"
#include "engine/quant/quantizer.h"

namespace quantscope {

/// Blocks of a type that `hasOwnCodes`, taken apart. An element stands for
/// `lows[group] + steps[group] * levels[code]`, and a step may be negative or 0.
struct BlockCodes {
    std::vector<std::uint8_t> codes;
    std::size_t groupSize = 0; ///< So many consecutive elements share a scale.
    std::vector<float> lows;
    std::vector<float> steps;
    std::vector<float> levels; ///< They rise from 0 to the greatest code, and mostly evenly.

    [[nodiscard]] float valueOf(std::size_t group, std::size_t code) const
    {
        return lows[group] + (steps[group] * levels[code]);
    }

    /// Gives the element the code that is nearest to `wanted`, and returns what that stands for.
    float round(std::size_t element, float wanted);

    /// With a bin for each code.
    [[nodiscard]] Histogram histogram() const;

    /// Whether `value` lies over half a step beyond the levels of the element's group.
    [[nodiscard]] bool clips(std::size_t element, float value) const;
};

[[nodiscard]] BlockCodes takeApart(const QuantizedTensor& blocks);

/// The same blocks and scales, with other codes.
[[nodiscard]] QuantizedTensor withCodes(const QuantizedTensor& blocks,
                                        std::span<const std::uint8_t> codes);

} // namespace quantscope
