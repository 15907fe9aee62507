#pragma once

#include "engine/plan/plan.h"

namespace quantscope {

/// The lowest opset that has all that the plan's export is written with, for a model of `own`.
[[nodiscard]] std::int64_t requiredOpset(const Plan& plan, std::int64_t own, bool emulated);

} // namespace quantscope
