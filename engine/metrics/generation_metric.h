#pragma once

#include "engine/metrics/metric.h"

namespace quantscope {

/// Judges an encoder-decoder model by the KL divergence at each token of the float model's answer,
/// and by the answer that it generates itself.
[[nodiscard]] std::unique_ptr<Metric> makeGenerationMetric(const TaskSpec& task);

/// Returns both models' generated texts, with the token at which they part.
[[nodiscard]] TextPair pairAnswers(const TaskSpec& task, const Feed& feed,
                                   const FloatAndQuantized<std::vector<std::int64_t>>& answers);

} // namespace quantscope
