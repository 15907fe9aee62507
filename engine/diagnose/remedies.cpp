#include "engine/diagnose/remedies.h"

#include "engine/allocate/allocator.h"
#include "engine/measure/evaluator.h"

#include <algorithm>

namespace quantscope {

std::vector<NamedRecipe> remediesToTry(const Workspace& workspace, const Recipe& recipe,
                                       const Job& job)
{
    std::vector<NamedRecipe> all;
    const auto add = [&](const NamedRecipe& remedy) {
        if (remedy.recipe != recipe
            && std::ranges::count(all, remedy.recipe, &NamedRecipe::recipe) == 0)
            all.push_back(remedy);
    };
    // Each form has its say, however slow it is.
    const Objective objective({.pins = {.form = true}});
    for (const Approach& approach : approachesFor(workspace, recipe, {}, Reach::Whole)) {
        if (const auto proposal =
                Allocator(workspace, {approach}, objective, Reach::Safe, job).next({}, job))
            add(proposal->named);
    }
    if (recipe.recover.any())
        return all;
    std::vector<RecoverySteps> steps = rewritesFor(workspace.model(), recipe);
    if (!recipe.weights.isNone() && infoOf(recipe.weights.format).bits < 8
        && !workspace.evaluator().isStream())
        steps.push_back({.gptq = true});
    for (const RecoverySteps& each : steps) {
        Recipe recovered = recipe;
        recovered.recover = each;
        add({"the recipe, with " + listOf(each.names()), recovered});
    }
    return all;
}

} // namespace quantscope
