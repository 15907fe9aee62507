#pragma once

#include "engine/export/qdq_builder.h"
#include "engine/plan/plan.h"

namespace quantscope {

enum class Lowering {
    ForTarget,
    Emulated, ///< With float operators for what ONNX Runtime has no kernel for. The values are the
              ///< same.
};

/// The model as `plan` quantizes it, in the plan's form, at the lowest opset that suffices. Throws
/// if a weight that is to be quantized holds NaN or infinity. Each new tensor passes through `keep`
/// as soon as it is made.
[[nodiscard]] GraphFile buildQuantizedModel(const Model& model, const Plan& plan, Lowering lowering,
                                            const Backend& backend, const Job& job = {},
                                            const Keeper& keep = {});

} // namespace quantscope
