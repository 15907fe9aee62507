#pragma once

#include "engine/recover/rescaling.h"

namespace quantscope {

/// Multiplies the inputs of matrix products, some 32 channels at a time, by an orthogonal matrix,
/// and the weights by the same. The float result stays as it was, and an outlier in one channel is
/// spread over its whole block, so a scale has a smaller range to cover. Only centering needs a
/// calibration.
[[nodiscard]] Rescaled rotate(const RescalingInput& input);

/// Why that layer's input cannot be rotated, as a clause.
[[nodiscard]] std::optional<std::string> whyNotRotatable(const RescalingInput& input,
                                                         std::size_t layer);

} // namespace quantscope
