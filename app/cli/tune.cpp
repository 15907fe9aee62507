#include "app/cli/commands.h"
#include "engine/base/staged_output.h"
#include "engine/plan/recipe_file.h"

namespace quantscope::cli {

ExitCode runTune(const TuneArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    std::vector<Path> inputs = workspace.inputPaths();
    inputs.push_back(arguments.recipe);
    static_cast<void>(
        StagedOutput(arguments.output, inputs)); // Refused before the search, if at all.
    const Tuning tuning = tune(workspace, recipe, arguments.goal, context.job);
    const TradeOff& answer = tuning.points.at(tuning.answer.value_or(0));
    saveRecipe(answer.recipe, arguments.output, inputs);

    warnOfInputs(context.console, workspace);
    context.console.print(
        renderTuning(workspace, tuning, arguments.output, context.console.style()));
    if (tuning.reached)
        return ExitCode::Done;
    context.console.message(concat("No quantized model was found with ", describe(arguments.goal),
                                   ". The recipe is the one that comes nearest."));
    return ExitCode::ThresholdMissed;
}

} // namespace quantscope::cli
