#pragma once

#include "engine/model/graph_index.h"
#include "engine/quant/quantizer.h"

namespace quantscope {

struct LayerWeight {
    std::string name;
    std::size_t input = 0; ///< Which input of the layer's node it is.
    Tensor values;
    TensorAxes axes;
    /// Above 1 for a grouped ConvTranspose, whose `values` are then arranged as if it had one
    /// group, [inputs per group, all outputs, ...], so that its output channels lie along one axis.
    std::int64_t joinedGroups = 1;
};

/// An input of a layer that is computed while the model runs.
struct LayerActivation {
    std::string name;
    std::size_t input = 0;
    std::int64_t channelAxis = -1; ///< The axis that the layer sums over.
};

/// A node that can be quantized.
struct Layer {
    std::string id;
    std::string op;
    std::size_t node = 0;  ///< Among the main graph's nodes: its own place, or its container's.
    bool isNested = false; ///< Whether it lies in a subgraph, whose values cannot be observed.
    std::string result;    ///< The node's first output, by which it is known in any graph.
    DType dtype = DType::Float32;
    std::vector<LayerWeight> weights;         ///< None for a MatMul of two activations.
    std::vector<LayerActivation> activations; ///< None for a Gather, a recurrent or a nested layer.

    /// The layer's result as the next operator that does arithmetic sees it; see Outlet.
    std::string output;

    /// The input of a recurrent or nested layer. Calibration does not see it, so it can only be
    /// quantized with scales that are found while the model runs.
    std::optional<LayerActivation> hiddenInput;

    /// "Sin", "Cos" or "Log" if the layer makes that operator's input, and therefore stays float
    /// unless a rule asks otherwise, as an allocation's do where they predict no harm. Mostly
    /// empty.
    std::string feeds;

    /// The values after the layer that a target may round to keep a region on integers: the end of
    /// its outlet, those of the nodes that carry on from it on codes, and a shortcut around it.
    std::vector<LayerActivation> results;

    /// Further lookups in the same weight, which are quantized with it and have no row of their
    /// own.
    std::vector<Layer> twins;

    [[nodiscard]] std::uint64_t weightBytes() const;

    /// Its activations, or else its hidden input.
    [[nodiscard]] std::vector<LayerActivation> allInputs() const;
    [[nodiscard]] bool reads(const std::string& value) const;
    [[nodiscard]] bool hasResult(const std::string& value) const;
};

/// What a layer computes in one run. A decoder's is for one token.
struct LayerWork {
    double multiplyAdds = 0;
    double inputElements = 0;
    double resultElements = 0;
};

/// Something that stays float, and why.
struct Skipped {
    std::string id;
    std::string reason;
};

/// Whether nodes like this one are layers, given float operands.
[[nodiscard]] bool isLayerOperator(const Node& node);

/// Whether the node reads values that are quantized already.
[[nodiscard]] bool isQuantizedOperator(const Node& node);

/// "MatMul" for Gemm, QLinearMatMul and the like; empty for a node that is no layer.
[[nodiscard]] std::string floatOperatorOf(const Node& node);

/// The layers of a normalized graph, in running order. `types` is from `inferTypes()`.
[[nodiscard]] std::vector<Layer> findLayers(const Graph& graph, const GraphIndex& index,
                                            const std::unordered_map<std::string, DType>& types);

/// Makes each lookup a twin of the last layer that reads the same weight.
void mergeTwins(std::vector<Layer>& layers);

} // namespace quantscope
