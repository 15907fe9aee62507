#pragma once

#include "engine/measure/evaluator.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// Runs the evaluator's float model forwards and backwards on a part of its samples. The result
/// does not depend on the number of threads.
[[nodiscard]] Sensitivity measureSensitivity(const Evaluator& evaluator, const TaskSpec& task,
                                             const Job& job);

} // namespace quantscope
