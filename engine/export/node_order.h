#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Moves the nodes that read only constants to the start of their graph, in subgraphs too.
///
/// Of a node's inputs, ONNX Runtime first computes the one whose producer comes last in the file.
/// With each weight's DequantizeLinear next to its layer, it would dequantize every weight before
/// it runs any layer, and hold them all. In this order it holds one at a time.
void putWeightsFirst(Graph& graph);

} // namespace quantscope
