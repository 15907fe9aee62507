#pragma once

// An integer kernel adds its bias to the int32 sum of products, so the bias must be int32 with the
// scale of that sum: the input's scale times the weight's.

#include "engine/model/model.h"
#include "engine/model/operators.h"

namespace quantscope {

/// The layer's bias with one value per output channel: empty where it has none, and unset where it
/// is computed or varies along another axis. The layer's weight must have a channel axis.
[[nodiscard]] std::optional<std::vector<float>> channelBias(const Model& model, const Layer& layer);

/// The overflow guard: for each of the weight's `groups` (1, or one per channel), the least scale
/// at which the bias and the greatest possible sum of `products` still fit int32 together.
[[nodiscard]] std::vector<float> leastWeightScales(std::span<const float> bias, float inputScale,
                                                   std::size_t groups, std::size_t products);

struct IntegerBias {
    std::vector<std::int32_t> codes;
    std::vector<float> scales; ///< As many as the weight has.
};

[[nodiscard]] IntegerBias quantizeBias(std::span<const float> bias, float inputScale,
                                       std::span<const float> weightScales);

} // namespace quantscope
