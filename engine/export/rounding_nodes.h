#pragma once

// The nodes that round a value while the model runs. Each function returns the rounded value's
// name.

#include "engine/export/qdq_builder.h"

namespace quantscope {

/// By every stage of `params`, whatever its scheme.
[[nodiscard]] std::string roundActivation(QdqBuilder& builder, const std::string& value,
                                          const ActivationParams& params);

/// For a later stage of a weight's scheme; `value` is what the stage before it left.
[[nodiscard]] std::string roundAgain(QdqBuilder& builder, const std::string& value,
                                     const QuantizedTensor& stage, const Scheme& scheme);

} // namespace quantscope
