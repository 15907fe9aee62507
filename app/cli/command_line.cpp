#include "app/cli/command_line.h"

#include "engine/workspace/about.h"
#include "viewers/kit/versions.h"

#include <CLI/CLI.hpp>

#include <iostream>

namespace quantscope::cli {
namespace {

constexpr const char* schemeHelp = R"(A SCHEME is FORMAT[:PART...], or none to stay float:
  format       int8, uint8, int4, uint4, int2, uint2, int16, uint16, int32,
               fp8e4m3, fp8e5m2, fp4, nvfp4, mxfp4, mxfp8
  granularity  tensor, channel[@AXIS], blockN[@AXIS], or for activations token
  symmetry     sym, asym
  range        minmax, a percentile such as p99.99, mse, entropy, amax=X,
               range=LO..HI, clip=X, or for activations dynamic or headroom=PERCENT
  codes        full, narrow, reduced, codes=MIN..MAX
A+B applies B to what A leaves.)";

constexpr const char* patternHelp = R"(
A PATTERN is a layer's id, a weight's name, a glob over those, or op:Conv.)";

constexpr const char* goalGroup = "Goals";

constexpr const char* conventionHelp =
    "Whose rounding: onnx (the default), pytorch, pytorch-decomposed or modelopt";

CLI::Validator requirement(const char* wanted, bool (*holds)(const std::string&))
{
    return {[=](const std::string& text) {
                return holds(text) ? "" : concat(inQuotes(text), " is not ", wanted);
            },
            ""};
}

CLI::Validator isCount()
{
    return requirement("a whole number from 1 on",
                       [](const std::string& text) { return parseInteger(text).value_or(0) > 0; });
}

CLI::Validator isNumber()
{
    return requirement("a number", [](const std::string& text) {
        return std::isfinite(parseReal(text).value_or(NAN));
    });
}

CLI::Validator isPositive()
{
    return requirement("a number above 0", [](const std::string& text) {
        const double value = parseReal(text).value_or(NAN);
        return std::isfinite(value) && value > 0;
    });
}

CLI::Option* addPath(CLI::App& command, const std::string& name, Path& path,
                     const std::string& help)
{
    return command
        .add_option_function<std::string>(
            name, [&path](const std::string& text) { path = text; }, help)
        ->type_name("PATH")
        ->check(requirement("a path", [](const std::string& text) { return !text.empty(); }));
}

/// One value for each time that the option is given, so that it never takes the model for one.
CLI::Option* addList(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                     const char* type, const std::string& help)
{
    return command
        .add_option_function<std::string>(
            name, [&values](const std::string& text) { values.push_back(text); }, help)
        ->type_name(type)
        ->trigger_on_parse();
}

using Setter = std::function<void(const std::string&)>;

Setter refusingBadValues(const Setter& set, const std::string& prefix = {})
{
    return [set, prefix](const std::string& text) {
        try {
            set(text);
        } catch (const Error& error) {
            const std::string_view message = error.what();
            throw CLI::ValidationError(concat(prefix, message.substr(0, message.size() - 1)));
        }
    };
}

void addPictureFlags(CLI::App& command, ModelArguments& arguments, CLI::Option* data)
{
    using Edit = std::function<void(const std::string&, Preprocessing&)>;
    const auto addStep = [&](const char* name, const char* type, const char* help,
                             const Edit& edit) {
        const Setter keep = [&arguments, edit](const std::string& text) {
            edit(text, arguments.data.preprocessing);
            arguments.pictureEdits.emplace_back(std::bind_front(edit, text));
        };
        command.add_option_function<std::string>(name, refusingBadValues(keep), help)
            ->type_name(type)
            ->needs(data)
            ->group("For pictures");
    };
    addStep("--preprocess", "NAME",
            "unit for 0 to 1, imagenet, or raw for 0 to 255 (default: as in the model's "
            "folder, or unit)",
            [](const std::string& text, Preprocessing& steps) {
                steps.stateScale(parseScaling(text));
            });
    addStep("--mean", "M[,M,M]", "Then subtract this",
            [](const std::string& text, Preprocessing& steps) {
                steps.mean = parseChannelValues(text);
            });
    addStep("--std", "S[,S,S]", "And divide by this",
            [](const std::string& text, Preprocessing& steps) {
                steps.deviation = parseChannelValues(text);
            });
    addStep("--size", "WxH", "Default: the model's",
            [](const std::string& text, Preprocessing& steps) {
                steps.size = parseSize(text);
                steps.steps.clear();
            });
    addStep("--fit", "NAME", "stretch, crop or pad (default: as in the model's folder, or stretch)",
            [](const std::string& text, Preprocessing& steps) {
                steps.fit = parseFit(text);
                steps.cropShare = 1;
                steps.steps.clear();
            });
    addStep(
        "--resample", "NAME",
        "nearest, box, bilinear, hamming, bicubic, lanczos or gaussian (default: as in the "
        "model's folder, or bilinear)",
        [](const std::string& text, Preprocessing& steps) { steps.filter = parseFilter(text); });
    command
        .add_flag_callback(
            "--bgr",
            [&arguments] {
                arguments.pictureEdits.emplace_back([](Preprocessing& steps) { steps.bgr = true; });
            },
            "The model takes blue first")
        ->needs(data)
        ->group("For pictures");
}

CLI::Option* addData(CLI::App& command, ModelArguments& arguments, const std::string& purpose)
{
    DataSettings& data = arguments.data;
    CLI::Option* option = addPath(command, "--data", data.calibration,
                                  "Samples to " + purpose
                                      + ": a text, .npy or .npz file, a recording, a folder of "
                                        "arrays, pictures or recordings, or random");
    command
        .add_option("--samples", data.samples,
                    "Use only N samples of --data, drawn from the whole set")
        ->type_name("N")
        ->check(isCount())
        ->needs(option);
    addPath(command, "--eval-data", data.evaluation, "Evaluate on these samples instead")
        ->needs(option);
    addPath(command, "--labels", data.labels,
            "A .npy, CSV, JSON or text file of classes for the evaluated samples")
        ->needs(option);
    addList(command, "--state", arguments.state, "INPUT=OUTPUT",
            "Feed that output back into that input, from one sample to the next; may be repeated")
        ->needs(option);

    addPath(command, "--tokenizer", data.text.tokenizer,
            "A tokenizer.json, or its folder (default: the one in the model's folder)")
        ->needs(option)
        ->group("For text");
    command
        .add_option(
            "--context", data.text.context,
            "The tokens in each window of running text (default: 128), and the most in a sample")
        ->type_name("N")
        ->check(isCount())
        ->needs(option)
        ->group("For text");
    command
        .add_option_function<std::string>(
            "--task",
            refusingBadValues([&data](const std::string& text) { data.task = parseTask(text); }),
            concat(listOf({allTaskNames().begin() + 1, allTaskNames().end()}, SIZE_MAX),
                   " or none (default: inferred)"))
        ->type_name("NAME")
        ->needs(option);
    addPath(command, "--classes", data.classes,
            "The model's class names, one a line or as JSON, which labels may then use")
        ->needs(option);
    addPictureFlags(command, arguments, option);
    return option;
}

void addInspect(CLI::App& command, InspectArguments& arguments)
{
    addPath(command, "MODEL", arguments.model, "The float model")->required();
    command.add_option("--layer", arguments.layer, "Only the layers that match")
        ->type_name("PATTERN");
    addList(command, "--weights", arguments.weights, "SCHEME",
            "A scheme to try; repeat it to compare (default: int8:channel)");
    addList(command, "--activations", arguments.activations, "SCHEME",
            "The same for the layers' inputs (default with data: uint8)");
    command
        .add_option(
            "--convention", arguments.convention,
            concat(conventionHelp, "; also counts the codes that the others give differently"))
        ->type_name("NAME");
    addData(command, arguments, "calibrate on");
    addPath(command, "--plot", arguments.plot,
            "Draw the layer, or of several the worst, to this PNG file");
    command.footer(concat(schemeHelp, patternHelp));
}

void addChoices(CLI::App& command, ChoiceArguments& arguments, const char* outputHelp)
{
    addPath(command, "MODEL", arguments.model, "The float model")->required();
    if (outputHelp != nullptr)
        addPath(command, "-o,--output", arguments.output, outputHelp)->required();
    addPath(command, "--recipe", arguments.recipe, "A recipe, as the window saves it");
    command.add_flag("--requantize", arguments.expandsWeights,
                     "Take a GGUF file that is quantized already, though the errors add up");
    command.add_option("--weights", arguments.weights, "Default: int8:channel, or for GGUF q8_0")
        ->type_name("SCHEME");
    command
        .add_option("--activations", arguments.activations,
                    "Default: with data the target's usual ones, such as uint8; otherwise none")
        ->type_name("SCHEME");
    addList(command, "--only", arguments.only, "PATTERN",
            "Quantize only the layers that match; may be repeated");
    addList(command, "--skip", arguments.skip, "PATTERN",
            "Leave the layers that match in float; may be repeated");
    command
        .add_option("--target", arguments.target,
                    concat("The runtime to write for: ", targetName,
                           " (the default), tensorrt, onnx, qnn or gguf"))
        ->type_name("NAME");
    command
        .add_option("--target-cpu", arguments.targetCpu,
                    "Where it must run right: any (the default), this, or vnni for VNNI and Arm")
        ->type_name("NAME");
    command
        .add_option("--form", arguments.form,
                    concat("The operators to write with: ", formName,
                           " (the default), qoperator, nbits or storage"))
        ->type_name("NAME");
    command
        .add_option("--float-type", arguments.floatType,
                    "Of what is not quantized: float32, or float16 (the default for tensorrt)")
        ->type_name("TYPE");
    addList(command, "--shape", arguments.shapes, "INPUT=1x128",
            "Fix an input's shape in the export; may be repeated");
    command.add_option("--convention", arguments.convention, conventionHelp)->type_name("NAME");
    command.add_flag_callback(
        "--no-constant-b-only", [&arguments] { arguments.constantBOnly = false; },
        "Quantize the other MatMuls too");
    command.add_flag_callback(
        "--constant-b-only", [&arguments] { arguments.constantBOnly = true; },
        "Quantize only the MatMuls whose second input is constant (default: with "
        "dynamic qoperator)");
    addList(command, "--recover", arguments.recover, "STEPS",
            "Win accuracy back, by any of equalize,smooth,rotate,bias,gptq,learned; or none");
    addData(command, arguments, "calibrate on");

    command.footer(concat(schemeHelp, patternHelp));
}

CLI::Option* addGoal(CLI::App& command, const FigureInfo& info, std::vector<Goal>& goals)
{
    const bool isSize = info.figure == Figure::Size;
    const Setter add = [&goals, &info, isSize](const std::string& text) {
        goals.push_back({.figure = info.figure,
                         .value = isSize ? static_cast<double>(parseBytes(text))
                                         : parseReal(text).value_or(0)});
    };
    CLI::Option* option = command.add_option_function<std::string>(
        std::string(info.flag), refusingBadValues(add, concat(info.flag, ": ")),
        std::string(info.meaning));
    if (!isSize)
        option->check(info.isOfQuality() ? isNumber() : isPositive());
    return option->type_name(std::string(info.flagValue));
}

void addCompare(CLI::App& command, CompareArguments& arguments)
{
    addPath(command, "FLOAT", arguments.model, "The float model")->required();
    addPath(command, "QUANTIZED", arguments.quantized, "The quantized model")->required();
    addData(command, arguments, "run both on")->required();
    for (const FigureInfo& info : allFigures()) {
        if (info.isOfQuality())
            addGoal(command, info, arguments.thresholds)
                ->group("Thresholds, which exit with 1 if they are missed");
    }
}

CLI::Option* addBudget(CLI::App& command, std::optional<double>& seconds)
{
    return command
        .add_option("--budget", seconds, "End the whole command by then, with the best so far")
        ->type_name("SECONDS")
        ->check(isPositive());
}

void addSearch(CLI::App& command, SearchArguments& arguments, const char* usualPreference)
{
    for (const FigureInfo& info : allFigures())
        addGoal(command, info, arguments.goals)->group(goalGroup);
    command
        .add_option_function<std::string>(
            "--prefer", refusingBadValues([&arguments](const std::string& text) {
                arguments.preference = parsePreference(text);
            }),
            concat("speed or size, among the recipes that meet the goals (default: ",
                   usualPreference, ')'))
        ->type_name("NAME")
        ->group(goalGroup);
    addBudget(command, arguments.budget)->group(goalGroup);
}

void addQuantize(CLI::App& command, QuantizeArguments& arguments)
{
    addChoices(command, arguments, "The model to write");
    CLI::Option* search = command.add_flag("--auto", arguments.isAuto,
                                           "Search for the fastest recipe that keeps the quality; "
                                           "other choices given with it are pinned");
    addPath(command, "--save-recipe", arguments.savedRecipe,
            "Also write the recipe, from which the same bytes can be made again");
    addPath(command, "--save-imatrix", arguments.savedImatrix,
            "For a GGUF model, also write the importance matrix for llama-quantize");
    addPath(command, "--save-tensor-types", arguments.savedTypes,
            "For a GGUF model, also write each tensor's type for llama-quantize");
    command.add_flag("--no-verify", arguments.noVerify,
                     "Do not load, run or time the written file");
    addSearch(command, arguments, "speed");
    for (CLI::Option* option :
         command.get_options([](CLI::Option* each) { return each->get_group() == goalGroup; }))
        option->needs(search);
}

void addTune(CLI::App& command, SearchArguments& arguments)
{
    addChoices(command, arguments, "The recipe to write");
    command.get_option("--data")->required();
    addSearch(command, arguments, "size");
    command.parse_complete_callback([&arguments] {
        std::vector<std::string> flags;
        for (const FigureInfo& info : allFigures())
            flags.emplace_back(info.flag);
        if (arguments.goals.empty())
            throw CLI::ValidationError("Give a goal: any of " + listOf(flags, flags.size()));
    });
}

void addTensor(CLI::App& command, TensorArguments& arguments)
{
    addPath(command, "IN", arguments.input, "A .npy file of floats")->required();
    addPath(command, "-o,--output", arguments.output, "The .npz file to write")->required();
    command.add_option("--scheme", arguments.scheme, "Channels and blocks need their @AXIS")
        ->type_name("SCHEME")
        ->required();
    CLI::Option* scale = addPath(command, "--scale", arguments.scale,
                                 "A .npy file of scales, in place of the range method");
    addPath(command, "--zero-point", arguments.zeroPoint,
            "A .npy file of integers, or of PyTorch's float zero points")
        ->needs(scale);
    command.add_option("--convention", arguments.convention, conventionHelp)->type_name("NAME");
    command.footer(schemeHelp);
}

void describeCommandLine(CLI::App& app, Arguments& arguments)
{
    app.set_version_flag(
        "--version", [] { return versionReport({plotLibrary(), {"CLI11", CLI11_VERSION}}); },
        "Print the versions and the devices");
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(26);
    const auto add = [&](const char* name, const char* help,
                         const std::function<ExitCode(const Context&)>& run) -> CLI::App& {
        return *app.add_subcommand(name, help)->callback([&arguments, run] {
            arguments.run = run;
        });
    };
    CLI::App& layers = add("layers", "List the layers that can be quantized",
                           std::bind_front(runLayers, std::cref(arguments.layers)));
    addPath(layers, "MODEL", arguments.layers.model, "The float model")->required();
    addInspect(add("inspect", "Compare schemes, layer by layer",
                   std::bind_front(runInspect, std::cref(arguments.inspect))),
               arguments.inspect);
    addQuantize(add("quantize", "Write a quantized model, time it and, with data, verify it",
                    std::bind_front(runQuantize, std::cref(arguments.quantize))),
                arguments.quantize);
    addChoices(add("profile", "Time each node, float against quantized, and name its kernel",
                   std::bind_front(runProfile, std::cref(arguments.profile))),
               arguments.profile, nullptr);
    CLI::App& harm = add("harm", "Predict the harm of every quantizer, without running an export",
                         std::bind_front(runHarm, std::cref(arguments.harm)));
    addChoices(harm, arguments.harm, nullptr);
    harm.get_option("--data")->required();
    CLI::App& diagnose = add("diagnose", "Find the layers that lose the accuracy, and why",
                             std::bind_front(runDiagnose, std::cref(arguments.diagnose)));
    addChoices(diagnose, arguments.diagnose, nullptr);
    diagnose.get_option("--data")->required();
    addBudget(diagnose, arguments.diagnose.limits.budgetSeconds);
    diagnose.add_flag("--all-layers", arguments.diagnose.limits.coversAllLayers,
                      "Run every layer alone, and not just the worst by prediction");
    addTune(add("tune", "Search for the smallest model that meets goals, and write its recipe",
                std::bind_front(runTune, std::cref(arguments.tune))),
            arguments.tune);
    addChoices(add("report", "Write one HTML page with the figures and plots of a recipe",
                   std::bind_front(runReport, std::cref(arguments.report))),
               arguments.report, "The .html file to write");
    addCompare(add("compare", "Run a quantized model against its float model",
                   std::bind_front(runCompare, std::cref(arguments.compare))),
               arguments.compare);
    addTensor(add("tensor", "Quantize one NumPy array, and write its codes, scales and values",
                  std::bind_front(runTensor, std::cref(arguments.tensor))),
              arguments.tensor);
    add("targets", "List the schemes that each target runs, in each form", runTargets);
    add("devices", "List the devices that the quantization kernels can run on", runDevices);

    for (CLI::App* command : app.get_subcommands({})) {
        command->add_flag("--json", arguments.json, "Print one JSON object");
        command->add_flag("--events", arguments.events,
                          "For programs: send progress and messages as lines of JSON");
        command->add_option("--threads", arguments.threads, "Default: one for each core")
            ->type_name("N")
            ->check(isCount());
        command
            ->add_option("--device", arguments.device,
                         "For the quantization kernels: auto, cpu, cuda or reference")
            ->type_name("NAME");
        addPath(*command, "--runtime", arguments.runtime.library,
                "Run models with this libonnxruntime, or the one in this Python environment");
        command
            ->add_option_function<std::string>(
                "--provider", refusingBadValues([&arguments](const std::string& text) {
                    arguments.runtime.setProvider(text);
                }),
                "Where that runs them: cpu (the default), cuda, or a plugin provider's library")
            ->type_name("NAME");
        addList(*command, "--provider-option", arguments.providerOptions, "KEY=VALUE",
                "An option of the plugin provider; may be repeated");
    }
}

} // namespace

std::optional<ExitCode> parseCommandLine(int argc, char** argv, Arguments& arguments)
{
    CLI::App app("QuantScope: inspect, quantize and verify ONNX and GGUF models.",
                 "quantscope-cli");
    describeCommandLine(app, arguments);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0)
            return static_cast<ExitCode>(app.exit(error));
        const std::vector<CLI::App*> used = app.get_subcommands();
        if (used.empty() && argc > 1 && argv[1][0] != '-') {
            std::vector<std::string> names;
            for (const CLI::App* command : app.get_subcommands({}))
                names.push_back(command->get_name());
            std::cerr << "Error: Unknown command " << inQuotes(argv[1]) << ". The commands are "
                      << listOf(names) << ".\n";
            return ExitCode::BadInput;
        }
        std::cerr << "Error: " << printable(error.what()) << ". See 'quantscope-cli "
                  << (used.empty() ? "" : used.front()->get_name() + ' ') << "--help'.\n";
        return ExitCode::BadInput;
    }
    for (const CLI::App* command : app.get_subcommands()) {
        arguments.given.insert(command->get_name());
        for (const CLI::Option* option : command->parse_order())
            arguments.given.insert(option->get_name());
    }
    if (!arguments.run) {
        std::cerr << app.help();
        return ExitCode::BadInput;
    }
    return std::nullopt;
}

} // namespace quantscope::cli
