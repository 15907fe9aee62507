#include "engine/diagnose/remedies.h"

#include <algorithm>

namespace quantscope {

std::vector<Strategy> remediesToTry(const Workspace& workspace, const Recipe& recipe,
                                    const Job& job)
{
    const Strategies strategies(workspace, recipe, {});
    std::vector<Strategy> all;
    const auto add = [&](const std::optional<Strategy>& strategy) {
        if (strategy && strategy->recipe != recipe
            && std::ranges::count(all, strategy->recipe, &Strategy::recipe) == 0)
            all.push_back(*strategy);
    };
    for (const Strategy& form : strategies.forms(false, job)) {
        add(form);
        if (form.recipe.form != Form::QOperator)
            continue;
        if (const std::vector<Change> changes = strategies.changesTo(form.recipe); !changes.empty())
            add(strategies.changed(form, changes.front()));
    }
    // Each change would fit the codes again.
    if (recipe.recover.fitting().any())
        return all;
    const Strategy own{"the recipe", recipe};
    const auto smooths = [](const Strategy& strategy) { return strategy.recipe.recover.smooth; };
    // Smoothing alone takes the most memory of all, and gains less than it does with a rotation.
    const bool hasSmoothed = std::ranges::any_of(all, smooths) && !smooths(own);
    for (const Change& change : strategies.changesTo(recipe)) {
        const std::optional<Strategy> changed = strategies.changed(own, change);
        if (changed && (!hasSmoothed || !smooths(*changed) || changed->recipe.recover.rotate))
            add(changed);
    }
    if (const std::optional<Change> fitting = strategies.fitting(recipe);
        fitting && !recipe.weights.isNone() && infoOf(recipe.weights.format).bits < 8)
        add(strategies.changed(own, *fitting));
    return all;
}

} // namespace quantscope
