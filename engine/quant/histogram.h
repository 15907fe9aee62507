#pragma once

#include "engine/quant/arithmetic.h"

#include <cstddef>
#include <vector>

namespace quantscope {

/// Maps values to equal bins. Values outside the bounds land in the bin at that end.
struct Binning {
    float lower = 0;
    float binsPerUnit = 1;
    std::uint32_t bins = 1;

    /// Bounds too close to tell apart are replaced by [-1, 1].
    [[nodiscard]] static Binning over(double lower, double upper, std::uint32_t bins)
    {
        if (upper - lower < 1e-30)
            return over(-1, 1, bins);
        lower = lower < -FLT_MAX ? -FLT_MAX : lower;
        return {static_cast<float>(lower), static_cast<float>(bins / (upper - lower)), bins};
    }

    [[nodiscard]] double upper() const { return lower + (bins / double{binsPerUnit}); }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE std::uint32_t binOf(float value) const
    {
        const float position = (value - lower) * binsPerUnit;
        if (position >= static_cast<float>(bins - 1))
            return bins - 1;
        return position > 0 ? static_cast<std::uint32_t>(position) : 0;
    }

    bool operator==(const Binning&) const = default;
};

struct Histogram {
    Binning binning;
    std::vector<std::uint64_t> counts; ///< Empty where no histogram was asked for.

    Histogram() = default;
    explicit Histogram(Binning bins)
        : binning(bins)
        , counts(bins.bins)
    {
    }

    void add(float value, std::uint64_t count = 1)
    {
        if (!counts.empty())
            counts[binning.binOf(value)] += count;
    }

    bool operator==(const Histogram&) const = default;
};

} // namespace quantscope
