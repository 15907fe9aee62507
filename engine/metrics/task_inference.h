#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task_spec.h"
#include "engine/model/model.h"

namespace quantscope {

/// Finds the task from what the float model has made of one feed: the names, shapes and values of
/// its `outputs`. With no clear sign of any, it is `None`. Throws if the request names a task that
/// the outputs cannot be of. `isCausal` is left for the caller to set.
[[nodiscard]] TaskSpec inferTask(const Model& model, const Feed& feed,
                                 const std::vector<NamedTensor>& outputs,
                                 const TaskRequest& request);

} // namespace quantscope
