#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Whether any node, at any depth, is one that `pinDraws()` replaces.
[[nodiscard]] bool drawsAtRandom(const Graph& graph);

/// Replaces each RandomNormal, RandomUniform, their Like forms and Bernoulli by nodes that read a
/// table of such numbers, seeded by the name of the result. A seed would not do: the runtime's
/// generator runs on from one run to the next. Before opset 10 the nodes are left as they are.
void pinDraws(GraphFile& file);

} // namespace quantscope
