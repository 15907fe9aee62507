#pragma once

#include "engine/plan/plan.h"

// What TensorRT asks of a graph besides its schemes, by NVIDIA's documentation and by what its
// parser and builder accept. tests/interop/targets/test_tensorrt.py puts them to the test.

namespace quantscope {

/// Why it would refuse the layer's weights as planned, as a clause; nothing if it would
/// not.
[[nodiscard]] std::optional<std::string> whyTensorRtRefuses(const Layer& layer,
                                                            const LayerPlan& plan);

/// TensorRT fuses an Add into the quantized Conv before it if the other summand is quantized too.
[[nodiscard]] ResidualInputs placeResidualQuantizers(const Model& model,
                                                     const std::vector<LayerPlan>& layers,
                                                     const Calibration& calibration,
                                                     const Backend& backend);

} // namespace quantscope
