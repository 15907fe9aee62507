#pragma once

#include "engine/base/job.h"

namespace quantscope {

/// Calls `work`, which cannot be relied on to stop, and passes on what it throws. If the job is
/// stopped meanwhile, this throws at once and leaves `work` to end on a thread of its own. So
/// `work` must own all that it uses.
///
/// A process that exits while such work goes on skips its static destructors, which would pull
/// ONNX Runtime's state from under that thread.
void runOrAbandon(std::function<void()> work, const Job& job);

} // namespace quantscope
