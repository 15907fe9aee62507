#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// Runs the model on its calibration data, or else on made-up inputs if it can, and finds the nodes
/// that float16 would endanger.
[[nodiscard]] FloatTypes safeFloatTypes(const Workspace& workspace, const Job& job);

} // namespace quantscope
