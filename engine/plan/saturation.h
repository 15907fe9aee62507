#pragma once

// On x86 CPUs without VNNI, ONNX Runtime adds pairs of uint8 by int8 products in 16 bits. A pair of
// large inputs then saturates, which can cost a model 20 dB. The same weights stored as uint8, each
// code and zero point 128 higher, take a kernel that does not. So does a second operand that is
// computed.

#include "engine/plan/layer_plan.h"

namespace quantscope {

/// Whether the layer's integer kernel would saturate often enough to matter on such a CPU.
[[nodiscard]] bool mightSaturate(const Model& model, const Layer& layer, const LayerPlan& plan,
                                 const Calibration& calibration);

/// Whether operands that might saturate are to be written as uint8.
[[nodiscard]] bool guardsAgainstSaturation(TargetCpu cpu);

/// An int8 tensor as uint8. It dequantizes to the very same values.
[[nodiscard]] QuantizedTensor shiftedToUnsigned(QuantizedTensor quantized);
[[nodiscard]] QuantParams shiftedToUnsigned(QuantParams params);

} // namespace quantscope
