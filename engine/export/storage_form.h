#pragma once

#include "engine/export/graph_builder.h"

namespace quantscope {

/// Stores the codes, and expands them with Cast and Mul when the model is loaded. ONNX Runtime
/// folds those two, which it never does with DequantizeLinear, so the layer keeps its float
/// kernels. The result has the values that DequantizeLinear would give, in the given type.
[[nodiscard]] std::string expandAtLoad(GraphBuilder& builder, const std::string& name,
                                       const QuantizedTensor& weight, DType type);

/// Returns (`codes` - `zeroPoints`) * `scales` in float32. The last two must broadcast to the
/// codes, and `zeroPoints` may be empty.
[[nodiscard]] std::string scaleCodes(GraphBuilder& builder, const std::string& name,
                                     const std::string& codes, const std::string& scales,
                                     const std::string& zeroPoints);

/// The shape in which the scales broadcast to a tensor of shape `shape`, unless they are in blocks.
[[nodiscard]] Shape broadcastShape(const Grouping& grouping, const Shape& shape);

/// For each position along the blocked axis, the number of its block.
[[nodiscard]] std::string storeBlockNumbers(GraphBuilder& builder, const std::string& name,
                                            const Grouping& grouping);

[[nodiscard]] bool hasZeroPoints(const QuantParams& params);

} // namespace quantscope
