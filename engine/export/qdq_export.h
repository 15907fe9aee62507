#pragma once

#include "engine/export/qdq_builder.h"
#include "engine/plan/plan.h"

namespace quantscope {

/// The model as `plan` quantizes it, in QuantizeLinear and DequantizeLinear form, at the lowest
/// opset that suffices. Throws if a weight that is to be quantized holds NaN or infinity.
/// Each new tensor passes through `keep` as soon as it is made.
[[nodiscard]] GraphFile buildQdqModel(const Model& model, const Plan& plan, const Backend& backend,
                                      const Job& job = {}, const Keeper& keep = {});

} // namespace quantscope
