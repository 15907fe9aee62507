#include "app/cli/commands.h"
#include "engine/workspace/exporting.h"

namespace quantscope::cli {

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    const Outcome outcome =
        writeExport(workspace, recipe, {arguments.output, !arguments.noVerify, {arguments.recipe}},
                    context.job);

    warnOfInputs(context.console, workspace);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    context.console.print(
        renderOutcome(workspace, outcome, arguments.output, context.console.style()));
    return ExitCode::Done;
}

} // namespace quantscope::cli
