#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Merges each BatchNormalization into the float32 Conv, ConvTranspose or Gemm that alone feeds
/// it. That layer takes over its output. Left apart, the pair could not become one integer kernel.
void foldBatchNorm(Graph& graph);

} // namespace quantscope
