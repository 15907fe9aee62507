#include "app/cli/reporting.h"
#include "engine/base/staged_output.h"
#include "viewers/plot_picture.h"
#include "viewers/report_page.h"

namespace quantscope::cli {

ExitCode runReport(const ChoiceArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    std::vector<Path> inputs = workspace.inputPaths();
    inputs.push_back(arguments.recipe);
    StagedOutput output(arguments.output, std::move(inputs));
    const Report report = makeReport(workspace, recipe, context.job);
    const std::string page = drawWithoutDisplay([&report] { return reportPage(report); });
    output.write([&page](std::ostream& stream) { stream << page; });
    context.job.throwIfCancelled();
    output.commit();

    Json json = toJson(report.outcome);
    warnOfInputs(context.console, workspace, json);
    if (context.console.wantsJson())
        printJson(context.console, json);
    else
        context.console.print(
            concat("Wrote ", shown(arguments.output), ", ", formatBytes(page.size()), ".\n"));
    return ExitCode::Done;
}

} // namespace quantscope::cli
