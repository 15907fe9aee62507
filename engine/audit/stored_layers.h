#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// A layer's weight as some tool has stored it in a quantized model.
struct StoredLayer {
    std::size_t node = 0;
    std::string op; ///< The float operator that it stands for; Gemm counts as MatMul.

    /// In the order that the file has it. Scales may be negative, as MatMulNBits allows.
    QuantizedTensor weight;

    /// The layer's result: in float, or as codes that `resultParams` name the scale and zero point
    /// of. It is empty where a fused operator never lets the result out.
    std::string result;
    std::vector<std::string> resultParams;

    /// The quantizer of the layer's input, where that has one fixed scale.
    std::optional<QuantParams> input;
    bool hasDynamicInput = false; ///< Whether the input's scale is found while the model runs.
};

/// Codes that a Cast and a Mul turn into floats, with or without a Sub of zero points between them.
struct ExpandedWeight {
    QuantizedTensor weight;
    std::string result; ///< Of the Mul.
};

/// By the name of the floats; or for a table whose codes are looked up first, of what is looked up.
using ExpandedWeights = std::unordered_map<std::string, ExpandedWeight>;

/// `graph` must not be normalized yet, since that folds such nodes away.
[[nodiscard]] ExpandedWeights findExpandedWeights(const Graph& graph);

/// The layers of a normalized graph whose weights are quantized: behind DequantizeLinear, among
/// `expanded`, or in operators that read codes. Subgraphs are not searched.
[[nodiscard]] std::vector<StoredLayer> findStoredLayers(const Graph& graph, const GraphIndex& index,
                                                        const ExpandedWeights& expanded = {});

/// See `Audit::layersThatMaySaturate()`.
[[nodiscard]] bool maySaturate(const Graph& graph, const StoredLayer& layer);

} // namespace quantscope
