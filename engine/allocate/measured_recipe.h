#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

struct NamedRecipe {
    std::string name; ///< Such as "dynamic int8, rotated".
    Recipe recipe;
};

/// A recipe whose exported graph has been run.
struct MeasuredRecipe {
    Recipe recipe;
    std::uint64_t bytes = 0;
    Comparison figures; ///< A search's are on samples that it has held out. Empty without data.
    std::string name;
    std::optional<double> speed; ///< As a multiple of float's. Unset where it was not timed.
    std::string oldestRuntime;   ///< As in Outcome.
};

/// Exports the recipe in memory, and has `judge` run it.
[[nodiscard]] MeasuredRecipe tryRecipe(const Workspace& workspace, const NamedRecipe& named,
                                       const Evaluator& judge, bool isTimed, const Job& job);

/// About how many runs of an export it takes as long to try the recipe.
[[nodiscard]] double runsToTry(const Recipe& recipe);

/// Runs `trial`. If the model or the runtime does not take what it tries, it returns why.
std::optional<std::string> unlessRefused(const std::function<void()>& trial);

/// Of a trial: its worst output's.
[[nodiscard]] inline Sqnr sqnrOf(const Comparison& comparison)
{
    return comparison.worstSqnr().value_or(Sqnr());
}

/// In points; nothing where the model gives no class scores.
[[nodiscard]] std::optional<double> dropOf(const Comparison& comparison);

} // namespace quantscope
