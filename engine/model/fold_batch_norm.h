#pragma once

#include "engine/model/graph_index.h"

namespace quantscope {

/// Merges each BatchNormalization into the float32 Conv, ConvTranspose or Gemm that alone feeds
/// it. That layer takes over its output. Left apart, the pair could not become one integer kernel.
void foldBatchNorm(Graph& graph);

/// What a BatchNormalization multiplies each channel by; nothing unless that is constant.
[[nodiscard]] std::vector<double> batchNormGains(const Node& norm, const GraphIndex& index);

} // namespace quantscope
