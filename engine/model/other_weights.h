#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// Leaves out biases, normalization gains and the like, which nobody expects to be quantized.
[[nodiscard]] bool isSizeableWeight(const Tensor* tensor);

/// The nodes, at any depth, that read a sizeable float constant which is no layer's weight.
[[nodiscard]] std::vector<Skipped> findOtherWeights(const Graph& graph, const GraphIndex& index,
                                                    const std::vector<Layer>& layers);

} // namespace quantscope
