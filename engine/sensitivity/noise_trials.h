#pragma once

#include "engine/measure/evaluator.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// For a GGUF model without gradients. The columns' gains follow the squares of their inputs in
/// llama.cpp. Each kind of tensor and each block then gets a trial, with noise in its results as
/// rounding would cause it, and a tensor's gain follows from those two.
[[nodiscard]] Sensitivity measureByNoise(const Evaluator& evaluator, const Job& job);

} // namespace quantscope
