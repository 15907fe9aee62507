#pragma once

#include "engine/plan/plan.h"

namespace quantscope {

/// The model as `plan` quantizes it, in QuantizeLinear and DequantizeLinear form, at the lowest
/// opset that suffices. Throws if a weight that is to be quantized holds NaN or infinity.
[[nodiscard]] GraphFile buildQdqModel(const Model& model, const Plan& plan, const Backend& backend,
                                      const Job& job = {});

} // namespace quantscope
