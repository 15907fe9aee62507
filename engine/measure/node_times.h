#pragma once

#include "engine/export/origin_map.h"
#include "engine/measure/deployment.h"

namespace quantscope {

/// A graph of the float model and its export, with inputs for both.
struct ProfiledGraph {
    GraphFile inFloat;
    GraphFile quantized;
    std::vector<NamedTensor> inputs;
    double runs = 1; ///< How often it runs for one answer of the model.
};

/// Runs both in turns, with ONNX Runtime's profiler on. The result has each layer and every other
/// node that takes time, in running order. `origins` leads from the exports to `model`.
[[nodiscard]] std::vector<NodeTime> measureNodeTimes(const Runtime& runtime, const Model& model,
                                                     const std::vector<ProfiledGraph>& graphs,
                                                     const OriginMap& origins, const Job& job);

/// A sentence that names the nodes to which quantizing adds the most time; empty if it adds to
/// none.
[[nodiscard]] std::string describeAddedTime(std::vector<NodeTime> nodes);

} // namespace quantscope
