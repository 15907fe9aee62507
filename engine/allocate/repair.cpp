#include "engine/allocate/repair.h"

#include "engine/allocate/allocator.h"
#include "engine/plan/recipe_edits.h"
#include "engine/workspace/preview.h"

namespace quantscope {
namespace {

/// Beyond so many changes, the fault lies with the recipe as a whole.
constexpr int mostChanges = 6;

/// The usual scheme if that has as many bits, since the fault may be a clip or a coarse scale. Then
/// come more bits, and then float.
Scheme nextSafer(const Recipe& recipe, const QuantizerState& state)
{
    const Role role = schemeRoleOf(state.id.kind);
    const LayerSchemes defaults = defaultSchemes(plainRecipeFor(recipe.destination()), true);
    const Scheme& usual = role == Role::Weight ? defaults.weights : defaults.activations;
    const bool isPlainer = state.scheme != usual && !state.scheme.dynamic
        && infoOf(state.scheme.format).bits <= infoOf(usual.format).bits;
    return isPlainer ? usual : widened(state.scheme, role);
}

std::optional<Recipe> withWorstChanged(const Workspace& workspace, Recipe recipe, const Job& job)
{
    const Workspace basis = readyToPredict(workspace, recipe, job);
    const Objective objective({}, recipe.target);
    for (int changes = 0; changes <= mostChanges; ++changes) {
        const Preview preview = previewOf(basis, recipe, true, job);
        const QuantizerState* worst = preview.worst();
        if (worst == nullptr || !preview.prediction)
            break;
        // Only quality is to be mended, so any speed is taken to be worth it.
        const double marginDb =
            objective.standingOf(preview.prediction->whole, preview.prediction->task, 1, HUGE_VAL)
                .marginDb;
        // What is predicted to be good as it stands has a fault that the prediction misses.
        if (marginDb >= (changes == 0 ? 0 : usualMissDb))
            return changes == 0 ? std::nullopt : std::optional(recipe);
        recipe =
            applyToQuantizer(recipe, workspace.model(), worst->id, nextSafer(recipe, *worst), true);
    }
    return std::nullopt;
}

} // namespace

Recipe repaired(const Workspace& workspace, const Recipe& recipe, const Job& job)
{
    job.report("Looking for a fix");
    std::optional<Recipe> changed;
    unlessRefused([&] { changed = withWorstChanged(workspace, recipe, quietly(job)); });
    return changed ? *changed
                   : firstAnswer(workspace, plainRecipeFor(recipe.destination()), job).named.recipe;
}

} // namespace quantscope
