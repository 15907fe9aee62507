#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// On CPUs with Intel's AMX, ONNX Runtime 1.21 to 1.24 multiplies 8-bit matrices of some widths
/// wrongly. This warns of the layers that it can harm, on whichever machine the export is made.
void warnOfAmxFault(const PassInput& input, Plan& plan);

} // namespace quantscope
