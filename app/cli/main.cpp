#include "app/cli/command_line.h"
#include "app/cli/console.h"
#include "engine/backends/devices.h"
#include "engine/base/parallel.h"

#include <csignal>
#include <iostream>

namespace quantscope::cli {
namespace {

ExitCode execute(const Arguments& arguments)
{
    Console console(arguments.json, arguments.events);
    try {
        const Job job{[&](const Progress& progress) { console.showProgress(progress); },
                      watchForInterrupt()};
        std::optional<ThreadLimit> limit;
        if (arguments.threads)
            limit.emplace(*arguments.threads);
        RuntimeChoice choice = arguments.runtime;
        for (const std::string& option : arguments.providerOptions)
            choice.plugin.addOption(option);
        if (choice.provider == Provider::Plugin)
            console.keepResultsApart();
        const SharedRuntime runtime = openRuntime(choice);
        const Context context{
            backendFor(arguments.device,
                       [&](const std::string& notice) { console.message("Note: " + notice); }),
            runtime, job, console, arguments.given};
        noteIdleMachineFlags(context);
        return arguments.run(context);
    } catch (const std::exception& exception) {
        const Error error = Error::from(exception);
        if (error.kind() == Error::Kind::Cancelled) {
            console.message("Interrupted. Nothing was written.");
            return ExitCode::Interrupted;
        }
        console.message(concat("Error: ", error.what()));
        return error.kind() == Error::Kind::BadInput ? ExitCode::BadInput : ExitCode::Failure;
    }
}

ExitCode runProgram(int argc, char** argv)
{
    Arguments arguments;
    const std::optional<ExitCode> early = parseCommandLine(argc, argv, arguments);
    return early ? *early : execute(arguments);
}

} // namespace
} // namespace quantscope::cli

int main(int argc, char** argv)
{
    std::signal(SIGXFSZ, SIG_IGN); // A limit on file size is then an error like a full disk.
    try {
        return static_cast<int>(quantscope::cli::runProgram(argc, argv));
    } catch (const std::exception& error) {
        std::cerr << "Error: " << quantscope::Error::from(error).what() << '\n';
        return static_cast<int>(quantscope::cli::ExitCode::Failure);
    }
}
