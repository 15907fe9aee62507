#include "app/cli/commands.h"
#include "engine/workspace/file_comparison.h"

namespace quantscope::cli {

ExitCode runCompare(const CompareArguments& arguments, const Context& context)
{
    const Workspace workspace = openWorkspace(arguments, context);
    const FileComparison comparison =
        compareFile(workspace, arguments.quantized, context.job, arguments.thresholds);
    const std::vector<std::string> missed = missedGoals(comparison.outputs, arguments.thresholds);

    warnOfInputs(context.console, workspace);
    context.console.print(
        [&](Style style) { return renderFileComparison(workspace, comparison, missed, style); },
        [&] { return drawComparison(workspace.model(), comparison); });
    for (const std::string& sentence : missed)
        context.console.message(sentence);
    return missed.empty() ? ExitCode::Done : ExitCode::ThresholdMissed;
}

} // namespace quantscope::cli
