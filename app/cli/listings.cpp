// The subcommands that only list something.

#include "app/cli/commands.h"

namespace quantscope::cli {

ExitCode runLayers(const ModelArguments& arguments, const Context& context)
{
    const Workspace workspace = openWorkspace(arguments, context);
    warnOfInputs(context.console, workspace);
    const std::vector<FileLayer> stored = readQuantizedLayers(workspace.model(), context.job);
    context.console.print(stored.empty()
                              ? renderLayers(workspace, context.console.style())
                              : renderQuantizedLayers(workspace, stored, context.console.style()));
    return ExitCode::Done;
}

ExitCode runTargets(const Context& context)
{
    context.console.print(renderCapabilities(context.console.style()));
    return ExitCode::Done;
}

ExitCode runDevices(const Context& context)
{
    context.console.print(
        renderDevices(*context.backend, context.runtime->info(), context.console.style()));
    return ExitCode::Done;
}

} // namespace quantscope::cli
