#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// The first opset that has both operators.
constexpr std::int64_t fusionOpset = 20;

/// Puts one LayerNormalization or Gelu in place of the nodes that exporters spell it with, in a
/// normalized main graph. It keeps the name and the result of the last of them.
void fuseLayerNormAndGelu(Graph& graph);

} // namespace quantscope
