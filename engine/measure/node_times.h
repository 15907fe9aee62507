#pragma once

#include "engine/export/origin_map.h"
#include "engine/measure/deployment.h"

namespace quantscope {

/// Runs both in turns, with ONNX Runtime's profiler on. The result has each layer and every other
/// node that takes time, in running order. `origins` leads from `quantized` to `model`.
[[nodiscard]] std::vector<NodeTime> measureNodeTimes(const Runtime& runtime, const Model& model,
                                                     const GraphFile& quantized,
                                                     const OriginMap& origins,
                                                     const std::vector<NamedTensor>& inputs,
                                                     const Job& job);

/// A sentence that names the nodes to which quantizing adds the most time; empty if it adds to
/// none.
[[nodiscard]] std::string describeAddedTime(std::vector<NodeTime> nodes);

} // namespace quantscope
