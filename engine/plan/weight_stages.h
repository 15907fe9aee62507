#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// The weight by `first`, and then what that leaves by each later stage of its scheme. The runtime
/// rounds those, so they follow ONNX's convention.
[[nodiscard]] std::vector<QuantizedTensor> quantizeInStages(const Tensor& weight,
                                                            const TensorAxes& axes,
                                                            const Quantizer& first,
                                                            const Backend& backend,
                                                            const Job& job = {});

/// What the codes of any of those stages stand for, as float32.
[[nodiscard]] Tensor restoredWeight(const QuantizedTensor& stage, const Backend& backend);

} // namespace quantscope
