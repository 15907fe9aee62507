#pragma once

#include "engine/improve/rescaling.h"

namespace quantscope {

/// `equalize()`, or `smooth()` under a few limits on its strength, each tried on the whole model:
/// calibrated on most of `source`, and run on the rest. The result is the one with the best
/// outputs, which may be no change at all. Without a source, the layers' own estimates decide.
[[nodiscard]] Rescaled rescaleByTrial(RecoveryStep step, const RescalingInput& input,
                                      const std::shared_ptr<const SampleSource>& source);

} // namespace quantscope
