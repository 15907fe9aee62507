#pragma once

#include "app/cli/commands.h"
#include "engine/runtime/runtime.h"

namespace quantscope::cli {

/// `run` refers to the other members, so it must not be copied or moved.
struct Arguments {
    bool json = false;
    bool events = false;
    std::optional<std::size_t> threads;
    std::string device = "auto";
    RuntimeChoice runtime;
    std::vector<std::string> providerOptions;
    ModelArguments layers;
    InspectArguments inspect;
    QuantizeArguments quantize;
    CompareArguments compare;
    ChoiceArguments profile;
    ChoiceArguments harm;
    DiagnoseArguments diagnose;
    SearchArguments tune;
    ChoiceArguments report;
    TensorArguments tensor;
    std::set<std::string> given; ///< As in Context.
    std::function<ExitCode(const Context&)> run;
};

/// Fills `arguments` in. Where there is nothing to run, it has printed the help, the version or the
/// mistake, and gives the exit code.
[[nodiscard]] std::optional<ExitCode> parseCommandLine(int argc, char** argv, Arguments& arguments);

} // namespace quantscope::cli
