#pragma once

#include "engine/data/sample_source.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"
#include "engine/runtime/state.h"

namespace quantscope {

/// As `openSamples()`. Where the data lacks the linked inputs, they start at zero and the float
/// model fills them in from then on.
[[nodiscard]] std::shared_ptr<const SampleSource> openSamplesWithState(
    DataSpec spec, const std::shared_ptr<const Model>& model, const SharedRuntime& runtime,
    const StateLinks& links, const Job& job = {});

} // namespace quantscope
