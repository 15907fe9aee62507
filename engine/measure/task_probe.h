#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task_spec.h"
#include "engine/model/model.h"
#include "engine/runtime/session.h"

namespace quantscope {

/// Runs the float model on the feed, and infers its task from all outputs that can be compared.
[[nodiscard]] TaskSpec probeTask(const Model& model, const Session& session, const Feed& feed,
                                 const TaskRequest& request, const Job& job);

} // namespace quantscope
