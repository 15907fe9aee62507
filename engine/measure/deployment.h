#pragma once

// How an export fares in ONNX Runtime, besides its accuracy.

#include "engine/data/sample_source.h"
#include "engine/plan/plan.h"
#include "engine/runtime/session.h"

namespace quantscope {

/// The operator that ONNX Runtime computes a layer with, once it has optimized the graph.
struct LayerKernel {
    std::string id;
    std::string op; ///< "float" where it is none of those for quantized values.
    bool onIntegers = false;
};

/// For each layer that `plan` quantizes. `file` is the plan's export. Throws if ONNX Runtime cannot
/// load it.
[[nodiscard]] std::vector<LayerKernel> findKernels(const Model& model, const Plan& plan,
                                                   const GraphFile& file);

/// The ids, by the operator, with "on integers" after one that is.
[[nodiscard]] std::map<std::string, std::vector<std::string>> layersByKernel(
    const std::vector<LayerKernel>& kernels);

/// The median time of one run on one thread, in milliseconds.
struct Latency {
    double floatModel = 0;
    double quantized = 0;

    /// Beyond what the timing of such runs varies by.
    [[nodiscard]] bool isSlower() const { return quantized > 1.05 * floatModel; }
};

/// Runs the two in turns on the first feed, for a fraction of a second or three times each.
[[nodiscard]] Latency measureLatency(const Model& model, const Session& reference,
                                     const Session& candidate, const SampleSource& source,
                                     const Job& job = {});

} // namespace quantscope
