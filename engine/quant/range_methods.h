#pragma once

#include "engine/quant/scheme.h"
#include "engine/quant/value_summary.h"

namespace quantscope {

/// The range that holds `percentile` percent of `values`, interpolated as NumPy does: that
/// percentile of the magnitudes if `symmetric`, otherwise with equal tails cut from both ends.
[[nodiscard]] Range percentileRange(std::span<const float> values, double percentile,
                                    bool symmetric);

/// The part of `full`, the range of `values`, that loses least by Kullback-Leibler divergence.
[[nodiscard]] Range entropyRange(std::span<const float> values, Range full, ScaleRule rule);

/// The range that `scheme`'s method picks for summarized values.
[[nodiscard]] Range chooseRange(const ValueSummary& summary, const Scheme& scheme, ScaleRule rule);

/// Both ends lie so many percent further from 0.
[[nodiscard]] Range withHeadroom(Range range, double percent);

} // namespace quantscope
