#pragma once

// What the analyses of weights and of activations are both made of. Each fills in part of `result`,
// whose `range` is set.

#include "engine/analysis/tensor_analysis.h"

namespace quantscope {

/// Leaves room for dequantized values, which 4 bits can put a fourteenth of the span outside it.
[[nodiscard]] Binning valueBinning(Range range);

/// Bins that hold every error of values within `ranges`: half a step, or whatever is clipped off.
[[nodiscard]] Binning errorBinning(const QuantParams& params, const GroupRanges& ranges);

void describeCodes(const QuantParams& params, const GroupRanges& ranges, TensorAnalysis& result);
void describeScales(const QuantParams& params, const GroupRanges& ranges, const Grouping& channels,
                    TensorAnalysis& result);
void describeChannelErrors(const Measurement& measured, TensorAnalysis& result);

/// All but the scheme and the bits, in one pass. `ranges` cover the groups.
void measureTensor(const Tensor& tensor, std::optional<std::int64_t> channelAxis,
                   const QuantParams& params, const GroupRanges& ranges, Detail detail,
                   const Backend& backend, TensorAnalysis& result);

/// The errors, but for the clipping, and the histograms, from values that have been dequantized
/// already.
void measureRestored(const Tensor& tensor, std::span<const float> restored,
                     std::optional<std::int64_t> channelAxis, Detail detail,
                     TensorAnalysis& result);

} // namespace quantscope
