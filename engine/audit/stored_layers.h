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
    /// of.
    std::string result;
    std::vector<std::string> resultParams;

    /// The quantizer of the layer's input, where that has one fixed scale.
    std::optional<QuantParams> input;
    bool hasDynamicInput = false; ///< Whether the input's scale is found while the model runs.
};

/// The layers of a normalized main graph whose weights are quantized: behind
/// DequantizeLinear, or in QLinear, Integer and MatMulNBits operators.
[[nodiscard]] std::vector<StoredLayer> findStoredLayers(const Graph& graph,
                                                        const GraphIndex& index);

} // namespace quantscope
