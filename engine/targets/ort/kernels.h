#pragma once

// Which of ONNX Runtime's kernels a layer reaches.

#include "engine/plan/target_profile.h"

namespace quantscope {

/// ONNX Runtime truncates float16 values where it should round them.
[[nodiscard]] std::optional<std::string> whyOrtKeepsInputsFloat(const Layer& layer);

/// The kernel that ONNX Runtime's optimizer makes of a quantized layer in the form Qdq.
[[nodiscard]] ExpectedKernel ortKernelOf(const Model& model, const Plan& plan, std::size_t index);

/// Warns of layers that miss an integer kernel which another scheme or form would reach.
void warnOfSlowKernels(const PassInput& input, Plan& plan);

/// What to try when the plan's export runs more slowly than float.
[[nodiscard]] std::string adviseOnSpeed(const Model& model, const Plan& plan);

} // namespace quantscope
