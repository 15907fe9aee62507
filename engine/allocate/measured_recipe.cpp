#include "engine/allocate/measured_recipe.h"

#include "engine/workspace/exporting.h"

#include <cmath>

namespace quantscope {

MeasuredRecipe tryRecipe(const Workspace& workspace, const NamedRecipe& named,
                         const Evaluator& judge, bool isTimed, const Job& job)
{
    const Outcome outcome =
        evaluate(workspace, named.recipe,
                 {.size = true, .quality = true, .time = isTimed, .trialBy = &judge}, job);
    return {named.recipe,
            outcome.outputBytes,
            outcome.comparison.value_or(Comparison()),
            named.name,
            outcome.latency ? std::optional(outcome.latency->speed()) : std::nullopt,
            outcome.oldestRuntime};
}

double runsToTry(const Recipe& recipe)
{
    const RecoverySteps& steps = recipe.recover;
    // As measured on the arena.
    return 1 + (steps.equalize ? 14 : 0) + (steps.smooth ? 6 : 0) + (steps.rotate ? 3 : 0)
        + (steps.fitting().any() ? 22 : 0);
}

std::optional<std::string> unlessRefused(const std::function<void()>& trial)
{
    try {
        trial();
        return std::nullopt;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return error.what();
    }
}

std::optional<double> dropOf(const Comparison& comparison)
{
    if (comparison.top1)
        return comparison.top1->drop;
    // It is rounded so that 3 in 1,000 is exactly 0.3.
    if (const FigureValues& figures = comparison.task.figures;
        comparison.task.kind == TaskKind::Classification && figures.contains(Figure::Agreement))
        return std::round(1e9 * (100 - figures.at(Figure::Agreement))) / 1e9;
    if (const std::optional<Answers>& answers = comparison.answers)
        return answers->percent(answers->count - answers->same);
    return std::nullopt;
}

} // namespace quantscope
