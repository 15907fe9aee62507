#include "app/cli/commands.h"
#include "engine/base/staged_output.h"
#include "viewers/report/plot_picture.h"
#include "viewers/report/report_page.h"

namespace quantscope::cli {

ExitCode runReport(const ChoiceArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    StagedOutput output(arguments.output, inputsOf(workspace, arguments));
    const Report report = makeReport(workspace, recipe, context.job);
    const std::string page = drawWithoutDisplay([&report] { return reportPage(report); });
    output.write([&page](std::ostream& stream) { stream << page; });
    context.job.throwIfCancelled();
    output.commit();

    warnOfInputs(context.console, workspace);
    if (context.console.wantsJson())
        context.console.print(renderOutcome(workspace, report.outcome, {}, {}, {}, Style::Json));
    else
        context.console.print(
            concat("Wrote ", shown(arguments.output), ", ", formatBytes(page.size()), ".\n"));
    return ExitCode::Done;
}

} // namespace quantscope::cli
