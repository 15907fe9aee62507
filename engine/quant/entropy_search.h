#pragma once

#include "engine/quant/arithmetic.h"

#include <span>
#include <vector>

namespace quantscope {

/// Finds the cap on magnitudes that minimizes KL(P || Q), where P is their histogram with the
/// clipped tail folded into its last bin, and Q is the unclipped part merged to one bin per code.
///
/// Exact zeros are left out, since they are always represented exactly. With fewer than eight
/// values per code there is no distribution to speak of, and the whole range is kept.
class EntropySearch {
public:
    EntropySearch(Range full, ScaleRule rule, std::uint64_t nonZeroCount);

    void add(std::span<const float> values);

    /// Adds `count` magnitudes spread evenly over [lower, upper].
    void addSpread(double lower, double upper, double count);

    [[nodiscard]] Range bestRange() const;

private:
    [[nodiscard]] std::size_t binOf(double magnitude) const;

    Range m_full;
    std::size_t m_levels = 0; ///< Codes between zero and the cap.
    double m_binsPerUnit = 0;
    std::vector<double> m_counts; ///< Empty where no search is made.
};

} // namespace quantscope
