#pragma once

#include "engine/metrics/comparison.h"

namespace quantscope {

/// A sentence each on top-1 with its confidence intervals, on the answers that changed, and on
/// whether that is significant; without labels, on the agreement with the float model.
[[nodiscard]] std::vector<std::string> describeAnswers(const Comparison& comparison);

/// "class 3 -> 5, label 3"; empty where the model gives no classes.
[[nodiscard]] std::string describeClasses(const SampleResult& sample);

} // namespace quantscope
