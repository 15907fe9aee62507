#pragma once

// The arithmetic that exporters leave in front of weights: normalization, masks, low-rank updates.

#include "engine/model/graph.h"

namespace quantscope {

[[nodiscard]] bool isConstantMath(const Node& node);

/// Of float inputs, the first of which is there. Nothing if the result would have more than
/// `maxElements`, or the node is not of the usual kind.
[[nodiscard]] std::optional<Tensor> evaluateMath(const Node& node,
                                                 const std::vector<const Tensor*>& inputs,
                                                 std::size_t maxElements);

} // namespace quantscope
