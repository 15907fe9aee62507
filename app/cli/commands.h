#pragma once

// The subcommands, and what each is given. command_line.cpp fills the arguments in.

#include "app/cli/console.h"
#include "engine/workspace/budget.h"

#include <set>

namespace quantscope::cli {

enum class ExitCode { Done = 0, ThresholdMissed = 1, BadInput = 2, Failure = 3, Interrupted = 130 };

struct Context {
    std::shared_ptr<const Backend> backend;
    SharedRuntime runtime;
    Job job;
    Console& console;
    std::set<std::string> given; ///< The name of the command, and the flags that came with it.
};

struct ModelArguments {
    Path model;
    DataSettings data;              ///< No data where `calibration` is empty.
    std::vector<std::string> state; ///< Each INPUT=OUTPUT.
    bool expandsWeights = false;    ///< Of a GGUF file that is quantized already.

    /// The flags for pictures, which change the model's own settings in the order given.
    std::vector<std::function<void(Preprocessing&)>> pictureEdits;
};

[[nodiscard]] Workspace openWorkspace(const ModelArguments& arguments, const Context& context);

/// Prints the warnings about the model and the data.
void warnOfInputs(Console& console, const Workspace& workspace);

// These give the console a note for each flag that has no effect on the command, the data or the
// recipe.
void noteIdleMachineFlags(const Context& context);
void noteIdleDataFlags(const Workspace& workspace, const Context& context);
void noteIdleRecipeFlags(const Workspace& workspace, const Recipe& recipe, const Context& context);

struct InspectArguments : ModelArguments {
    std::optional<std::string> layer;
    std::vector<std::string> weights;
    std::vector<std::string> activations;
    std::optional<std::string> convention;
    Path plot;
};

/// Of the commands that follow a recipe.
struct ChoiceArguments : ModelArguments {
    Path output;
    Path recipe;
    std::optional<std::string> weights;
    std::optional<std::string> activations;
    std::vector<std::string> only;
    std::vector<std::string> skip;
    std::optional<std::string> target;
    std::optional<std::string> targetCpu;
    std::optional<std::string> form;
    std::optional<std::string> floatType;
    std::vector<std::string> shapes; ///< Each INPUT=LENGTHS.
    std::optional<std::string> convention;
    std::optional<bool> constantBOnly;
    std::vector<std::string> recover;

    /// Whether `quantize` is left to choose the schemes and the form.
    [[nodiscard]] bool leavesSchemesOpen() const
    {
        return recipe.empty() && !weights && !activations && !form;
    }
};

/// The recipe that the arguments spell, with their workspace. A mistake in the former is found
/// before the model is read.
[[nodiscard]] std::pair<Workspace, Recipe> openWithRecipe(const ChoiceArguments& arguments,
                                                          const Context& context);

/// The same within the budget, and with as much of the data as that leaves time for.
[[nodiscard]] std::pair<Workspace, Recipe> openWithRecipe(const ChoiceArguments& arguments,
                                                          const Context& context, Budget& budget);

/// The files that no output may replace.
[[nodiscard]] std::vector<Path> inputsOf(const Workspace& workspace,
                                         const ChoiceArguments& arguments);

/// Of the commands that search for a recipe.
struct SearchArguments : ChoiceArguments {
    std::vector<Goal> goals;
    std::optional<Preference> preference;
    std::optional<double> budget;
};

/// `usual` with what the flags say. A choice that a flag names is pinned, even if it is the
/// default.
[[nodiscard]] SearchRequest requestFrom(const SearchArguments& arguments, SearchRequest usual);

/// Says what is amiss with a search's answer, which has been written.
ExitCode concludeSearch(const Tuning& tuning, const SearchArguments& arguments,
                        const Context& context);

struct QuantizeArguments : SearchArguments {
    bool noVerify = false;
    bool isAuto = false;
    Path savedRecipe;
    Path savedImatrix;
    Path savedTypes;
};

struct DiagnoseArguments : ChoiceArguments {
    DiagnosisLimits limits;
};

struct CompareArguments : ModelArguments {
    CompareArguments() { expandsWeights = true; }

    Path quantized;
    std::vector<Goal> thresholds;
};

struct TensorArguments {
    Path input;
    Path output;
    std::string scheme;
    Path scale;
    Path zeroPoint;
    std::string convention = "onnx";
};

ExitCode runLayers(const ModelArguments& arguments, const Context& context);
ExitCode runInspect(const InspectArguments& arguments, const Context& context);
ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context);
ExitCode runProfile(const ChoiceArguments& arguments, const Context& context);
ExitCode runCompare(const CompareArguments& arguments, const Context& context);
ExitCode runHarm(const ChoiceArguments& arguments, const Context& context);
ExitCode runDiagnose(const DiagnoseArguments& arguments, const Context& context);
ExitCode runTune(const SearchArguments& arguments, const Context& context);
ExitCode runReport(const ChoiceArguments& arguments, const Context& context);
ExitCode runTensor(const TensorArguments& arguments, const Context& context);
ExitCode runTargets(const Context& context);
ExitCode runDevices(const Context& context);

} // namespace quantscope::cli
