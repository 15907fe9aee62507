#pragma once

// A ConvTranspose keeps its weight as [all inputs, outputs per group, ...]. With several groups, no
// axis of that tells its output channels apart.

#include "engine/model/layer.h"

namespace quantscope {

/// The node's weight, arranged so that each output channel has one place along the channel axis.
[[nodiscard]] LayerWeight byOutputChannel(const Node& node, LayerWeight weight);

/// The weight as the model holds it; `index` is that of the model's main graph.
[[nodiscard]] LayerWeight asInGraph(const LayerWeight& weight, const GraphIndex& index);

} // namespace quantscope
