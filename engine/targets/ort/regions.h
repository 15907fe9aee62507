#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// Decides which results are quantized besides the layers' inputs.
///
/// ONNX Runtime runs a Conv, an Add or an average pool on integers only if its result is quantized
/// too. That costs accuracy, so it is done only where the value flows on into another quantized
/// layer; never for a graph output, nor where a layer that was left in float, or an operator
/// such as Log or Exp, would read it.
void placeIntegerRegions(const PassInput& input, Plan& plan);

} // namespace quantscope
