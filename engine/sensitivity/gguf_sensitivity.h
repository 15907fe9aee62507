#pragma once

#include "engine/measure/evaluator.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// For the evaluator's GGUF model. It comes from backward passes through the model's own graph, if
/// that gives llama.cpp's logits. Otherwise it comes from trials, and `notPredicted` says why.
[[nodiscard]] Sensitivity measureGgufSensitivity(const Evaluator& evaluator, const Job& job);

} // namespace quantscope
