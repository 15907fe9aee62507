#pragma once

#include "engine/diagnose/strategies.h"

namespace quantscope {

/// The whole-model experiments of a diagnosis: each change to `recipe` by itself, every other form,
/// and dynamic activations with the recovery that suits them best.
[[nodiscard]] std::vector<Strategy> remediesToTry(const Workspace& workspace, const Recipe& recipe,
                                                  const Job& job);

} // namespace quantscope
