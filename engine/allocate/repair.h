#pragma once

#include "engine/allocate/measured_recipe.h"

namespace quantscope {

/// Returns a recipe that is predicted to be good, for one that has been measured not to be. Where a
/// few quantizers are to blame it changes only those, and otherwise it is `firstAnswer()`.
[[nodiscard]] Recipe repaired(const Workspace& workspace, const Recipe& recipe,
                              const Job& job = {});

} // namespace quantscope
