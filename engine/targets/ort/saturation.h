#pragma once

#include "engine/plan/target_profile.h"

// On x86 CPUs without VNNI, ONNX Runtime adds pairs of uint8 by int8 products in 16 bits. A pair of
// large inputs then saturates, which can cost a model 20 dB. The same weights stored as uint8, each
// code and zero point 128 higher, take a kernel that does not. So does a second operand that is
// computed.

namespace quantscope {

/// Marks the layers whose integer kernel would saturate often enough to matter on such a CPU, and
/// whether the destination's CPU has them guarded.
void guardAgainstSaturation(const PassInput& input, Plan& plan);

/// Counts those layers in the plan's warnings.
void warnOfSaturation(const PassInput& input, Plan& plan);

} // namespace quantscope
