#pragma once

#include "engine/allocate/measured_recipe.h"

namespace quantscope {

/// The whole-model experiments of a diagnosis: what an allocation expects to be best in each form,
/// and `recipe` with each step of recovery that suits it.
[[nodiscard]] std::vector<NamedRecipe> remediesToTry(const Workspace& workspace,
                                                     const Recipe& recipe, const Job& job);

} // namespace quantscope
