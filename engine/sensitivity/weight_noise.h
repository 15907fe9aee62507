#pragma once

#include "engine/sensitivity/prediction.h"

namespace quantscope {

/// The noise from a layer's weight if `restored`, in float32, takes its place.
[[nodiscard]] Noise noiseOfRestored(const Sensitivity& sensitivity, const Layer& layer,
                                    const LayerWeight& weight, const Tensor& restored);

/// The same under one of ggml's types. Its search for scales is slow, so this rounds only a few
/// rows, which are drawn by their gains.
[[nodiscard]] Noise noiseOfBlocks(const Sensitivity& sensitivity, const Layer& layer,
                                  const Quantizer& quantizer);

/// Of the columns of the layer's weight, for the KL divergence. Null if nothing is known of it.
[[nodiscard]] Importance importanceOf(const Sensitivity& sensitivity, const Layer& layer);

} // namespace quantscope
