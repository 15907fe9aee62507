#pragma once

#include "engine/quant/value_summary.h"

#include <algorithm>

namespace quantscope {

/// The share of a tensor's values whose magnitude lies in each power of two. Zeros count for none.
struct Magnitudes {
    static constexpr int leastExponent =
        -24; ///< Anything smaller counts here, and likewise at the top.
    static constexpr int endExponent = 16;

    std::array<float, endExponent - leastExponent> shares{};

    [[nodiscard]] static Magnitudes of(const ValueSummary& summary)
    {
        Magnitudes result;
        const auto total = static_cast<double>(summary.finiteCount());
        for (const ValueSummary::Bin& bin : summary.magnitudeBins()) {
            if (const int exponent = std::ilogb(bin.upper); bin.upper > 0)
                result.shares.at(std::clamp(exponent, leastExponent, endExponent - 1)
                                 - leastExponent) +=
                    static_cast<float>(static_cast<double>(bin.count) / total);
        }
        return result;
    }
};

} // namespace quantscope
