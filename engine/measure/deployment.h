#pragma once

// How an export fares in ONNX Runtime, besides its accuracy.

#include "engine/data/sample_source.h"
#include "engine/plan/plan.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// The operator that ONNX Runtime computes a layer with, once it has optimized the graph.
struct LayerKernel {
    std::string id;
    std::string op; ///< "float" where it is none of those for quantized values.
    bool onIntegers = false;
};

/// For each layer that `plan` quantizes. `file` is the plan's export. Throws if ONNX Runtime cannot
/// load it.
[[nodiscard]] std::vector<LayerKernel> findKernels(const Runtime& runtime, const Model& model,
                                                   const Plan& plan, const GraphFile& file,
                                                   const Job& job = {});

/// The ids, by the operator, with "on integers" after one that is.
[[nodiscard]] std::map<std::string, std::vector<std::string>> layersByKernel(
    const std::vector<LayerKernel>& kernels);

/// The time of one run on one thread, in milliseconds.
struct Latency {
    double floatModel = 0;
    double quantized = 0;

    /// The middle half of the rounds had speeds between these, as multiples of float's.
    double lowSpeed = 0;
    double highSpeed = 0;
    std::size_t rounds = 0;
    std::string madeUpInputs; ///< Their names and shapes; empty where real data was used.

    /// Set for a language model with a cache, whose other figures here are for one new token.
    std::shared_ptr<const Latency> prompt;
    Provider provider = Provider::Cpu;

    /// As a multiple of float's.
    [[nodiscard]] double speed() const { return quantized > 0 ? floatModel / quantized : 1; }

    /// Beyond what the timing of such runs varies by.
    [[nodiscard]] bool isSlower() const { return quantized > 1.05 * floatModel; }
};

/// "1.85 times float's speed (1.81 to 1.88 in the middle half of 9 rounds)".
[[nodiscard]] std::string describeSpeed(const Latency& latency);

/// Runs the two in turns, a few times each in every round, and gives the round whose ratio is the
/// median. So whatever else the machine does slows both alike.
[[nodiscard]] Latency measureLatency(const Session& reference, const Session& candidate,
                                     const std::vector<NamedTensor>& inputs, const Job& job = {});

/// Where a run's time goes, for one node of the float model. A kernel that stands for several nodes
/// counts for the layer among them, or else for one of them.
struct NodeTime {
    std::string id; ///< A layer's id, or else the node's name or first output.
    std::string op;
    double floatMs = 0;
    double quantizedMs = 0;          ///< With all that the export adds for this node.
    std::string floatKernel;         ///< Empty where nothing runs for it.
    std::string kernel;              ///< The same, in the export.
    std::vector<std::string> extras; ///< The export's other kernels for it, the slowest first.

    [[nodiscard]] double addedMs() const { return quantizedMs - floatMs; }

    /// "Conv with DequantizeLinear".
    [[nodiscard]] std::string kernels() const;
};

} // namespace quantscope
