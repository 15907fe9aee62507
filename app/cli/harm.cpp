#include "app/cli/commands.h"

namespace quantscope::cli {

ExitCode runHarm(const ChoiceArguments& arguments, const Context& context)
{
    auto [workspace, recipe] = openWithRecipe(arguments, context);
    if (arguments.leavesSchemesOpen())
        recipe = firstAnswer(workspace, recipe, context.job).named.recipe;
    const Workspace source = workspace.recovered(recipe, context.job);
    const Prediction prediction = source.predict(source.plan(recipe, context.job), context.job);

    warnOfInputs(context.console, workspace);
    context.console.print(std::bind_front(renderHarm, workspace, recipe, prediction),
                          [&] { return drawHarm(source.model(), prediction); });
    return ExitCode::Done;
}

} // namespace quantscope::cli
