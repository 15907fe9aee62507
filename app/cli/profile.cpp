#include "app/cli/commands.h"
#include "engine/workspace/exporting.h"

namespace quantscope::cli {

ExitCode runProfile(const ChoiceArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    const Outcome outcome =
        evaluate(workspace, recipe, {.time = true, .profile = true}, context.job);

    warnOfInputs(context.console, workspace);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    context.console.print(renderProfile(workspace, outcome, context.console.style()));
    return ExitCode::Done;
}

} // namespace quantscope::cli
