#pragma once

#include "engine/measure/evaluator.h"
#include "engine/recover/rescaling.h"

namespace quantscope {

/// `equalize()`, `smooth()` under a few limits on its strength, or `rotate()` with and without
/// centering, each tried on the whole model:
/// calibrated on most of the evaluator's samples, and run on the rest. The result is the one with
/// the best outputs, which may be no change at all. Without an evaluator, the layers' own estimates
/// decide.
[[nodiscard]] Rescaled rescaleByTrial(RecoveryStep step, const RescalingInput& input,
                                      const Evaluator* evaluator);

} // namespace quantscope
