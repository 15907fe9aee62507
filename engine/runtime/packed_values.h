#pragma once

// ONNX Runtime takes an element of 2 or 4 bits for a byte when it plans its memory. It then hands
// the buffer of such a value to a wider one of the same shape, which overruns it.

#include "engine/model/graph.h"

namespace quantscope {

/// Whether a node, here or in a subgraph, may make a value whose elements are less than a byte.
/// Stored weights are no such values.
[[nodiscard]] bool computesPackedValues(const Graph& graph);

} // namespace quantscope
