#pragma once

// The subcommands, and what each is given. main.cpp fills the arguments in from the command line.

#include "engine/workspace/workspace.h"

namespace quantscope::cli {

enum class ExitCode { Done = 0, ThresholdMissed = 1, BadInput = 2, Failure = 3, Interrupted = 130 };

class Console;

struct Context {
    std::shared_ptr<const Backend> backend;
    Job job;
    Console& console;
};

struct ModelArguments {
    Path model;
    DataSettings data; ///< No data where `calibration` is empty.
};

[[nodiscard]] Workspace openWorkspace(const ModelArguments& arguments, const Context& context);

struct InspectArguments : ModelArguments {
    std::optional<std::string> layer;
    std::vector<std::string> weights;
    std::vector<std::string> activations;
    Path plot;
};

struct QuantizeArguments : ModelArguments {
    Path output;
    Path recipe;
    std::optional<std::string> weights;
    std::optional<std::string> activations;
    std::vector<std::string> only;
    std::vector<std::string> skip;
    std::string target{targetName};
    std::optional<std::string> targetCpu;
    std::string form{formName};
    bool noVerify = false;
};

struct CompareArguments : ModelArguments {
    Path quantized;
    Thresholds thresholds;
};

ExitCode runLayers(const ModelArguments& arguments, const Context& context);
ExitCode runInspect(const InspectArguments& arguments, const Context& context);
ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context);
ExitCode runCompare(const CompareArguments& arguments, const Context& context);
ExitCode runDevices(const Context& context);

} // namespace quantscope::cli
