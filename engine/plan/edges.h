#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// Works out the plan's groups and nodes from its layers, coded values and residuals, and then runs
/// the target's workarounds on them. Call it again after changing any of those three.
void wireEdges(const PassInput& input, Plan& plan);

} // namespace quantscope
