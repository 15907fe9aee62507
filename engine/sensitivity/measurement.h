#pragma once

#include "engine/measure/evaluator.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// What may be left out, to save time and memory.
struct MeasurementLimits {
    bool hasActivations = true;
    std::size_t feedsForOutputs = SIZE_MAX; ///< The others serve only the task's own measure.
    std::size_t feedsAtOnce = SIZE_MAX;
};

/// Runs the evaluator's float model forwards and backwards on a part of its samples. The result
/// does not depend on the number of threads.
[[nodiscard]] Sensitivity measureSensitivity(const Evaluator& evaluator, const TaskSpec& task,
                                             const Job& job, const MeasurementLimits& limits = {});

} // namespace quantscope
