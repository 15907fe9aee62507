#pragma once

#include "engine/measure/evaluator.h"

namespace quantscope {

/// Opens data for the encoder of the evaluator's model, and completes each feed with the answer
/// that the float model generates for it. That is done when the feed is first read.
[[nodiscard]] std::shared_ptr<const SampleSource> openWithAnswers(const DataSpec& spec,
                                                                  const Evaluator& evaluator,
                                                                  const Job& job);

} // namespace quantscope
