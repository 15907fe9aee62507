#pragma once

// The nodes that round a value while the model runs. Each function returns the rounded value's
// name.

#include "engine/export/graph_builder.h"

namespace quantscope {

/// The format whose type holds the codes that are made while the model runs. For ONNX Runtime that
/// is a byte at least; see packed_values.h.
[[nodiscard]] Format carrierOf(Format format, const Dialect& dialect);

/// By every stage of `params`, whatever its scheme.
[[nodiscard]] std::string roundActivation(GraphBuilder& builder, const std::string& value,
                                          const ActivationParams& params);

/// For a later stage of a weight's scheme; `value` is what the stage before it left.
[[nodiscard]] std::string roundAgain(GraphBuilder& builder, const std::string& value,
                                     const QuantizedTensor& stage, const Scheme& scheme);

} // namespace quantscope
