#pragma once

#include "engine/base/input_file.h"
#include "engine/plan/recipe.h"

namespace quantscope {

/// The JSON form that docs/recipes.md describes. Throws, naming the key at fault, on anything else.
[[nodiscard]] Recipe parseRecipe(std::string_view text);
[[nodiscard]] std::string toJson(const Recipe& recipe);

[[nodiscard]] Recipe loadRecipe(const Path& path);

/// Refuses to replace one of `inputs`.
void saveRecipe(const Recipe& recipe, const Path& path, std::vector<Path> inputs = {});

} // namespace quantscope
