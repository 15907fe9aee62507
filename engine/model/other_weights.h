#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// The nodes, at any depth, that read a sizeable float constant which is no layer's weight.
[[nodiscard]] std::vector<Skipped> findOtherWeights(const Graph& graph, const GraphIndex& index,
                                                    const std::vector<Layer>& layers);

} // namespace quantscope
