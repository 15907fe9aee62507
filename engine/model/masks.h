#pragma once

// An attention mask is a huge negative constant that is added to scores before a Softmax. Any value
// far below the scores does the same job.

#include "engine/model/graph.h"

#include <unordered_set>

namespace quantscope {

/// The values that have an effect other than through a Softmax: those from which some way leads to
/// a layer or to an output without passing one. The graph must be in running order.
[[nodiscard]] std::unordered_set<std::string> valuesBeyondSoftmax(const Graph& graph);

/// Gives the huge elements of every mask the magnitude `limit`, and returns the masks' names.
std::unordered_set<std::string> shrinkMasks(Graph& graph, float limit);

} // namespace quantscope
