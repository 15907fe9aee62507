#include "app/cli/commands.h"
#include "engine/base/staged_output.h"
#include "engine/plan/recipe_file.h"

namespace quantscope::cli {

SearchRequest requestFrom(const SearchArguments& arguments, SearchRequest usual)
{
    usual.goals = arguments.goals;
    usual.preference = arguments.preference.value_or(usual.preference);
    usual.pins.form = usual.pins.form || arguments.form;
    usual.pins.recovery = usual.pins.recovery || !arguments.recover.empty();
    return usual;
}

ExitCode concludeSearch(const Tuning& tuning, const SearchArguments& arguments,
                        const Context& context)
{
    if (context.job.stop.stop_requested()) {
        context.console.message("Interrupted. The best recipe so far was used.");
        return ExitCode::Interrupted;
    }
    if (tuning.reached || arguments.goals.empty())
        return ExitCode::Done;
    context.console.message(concat("No quantized model was found with ",
                                   describeGoals(arguments.goals),
                                   tuning.isCutShort ? " within the budget" : "",
                                   ". The recipe is the one that comes nearest."));
    return ExitCode::ThresholdMissed;
}

ExitCode runTune(const SearchArguments& arguments, const Context& context)
{
    Budget budget(arguments.budget);
    const auto [workspace, recipe] = openWithRecipe(arguments, context, budget);
    const std::vector<Path> inputs = inputsOf(workspace, arguments);
    // The file is refused before the search, if at all.
    static_cast<void>(StagedOutput(arguments.output, inputs));
    SearchRequest request = requestFrom(arguments, tuningRequest(recipe, {}));
    request.budgetSeconds = budget.secondsLeft();
    const Tuning tuning = findRecipe(workspace, recipe, request, context.job);
    const MeasuredRecipe& answer = tuning.points.at(tuning.answer.value_or(0));
    saveRecipe(answer.recipe, arguments.output, inputs);

    warnOfInputs(context.console, workspace);
    context.console.print(
        renderTuning(workspace, tuning, arguments.output, context.console.style()));
    return concludeSearch(tuning, arguments, context);
}

} // namespace quantscope::cli
