#include "app/cli/reporting.h"
#include "app/cli/table.h"
#include "engine/base/staged_output.h"
#include "engine/plan/recipe_file.h"

namespace quantscope::cli {
namespace {

Json toJson(const TradeOff& point)
{
    Json json{{"output_bytes", point.bytes}};
    putSqnr(json, point.figures.worstSqnr().value_or(Sqnr()));
    const std::optional<double> drop = dropOf(point.figures);
    json["drop"] = drop ? Json(*drop) : Json();
    return json;
}

std::string describe(const Tuning& tuning, const TradeOff& answer, const Workspace& workspace,
                     const Path& output)
{
    Table points({">size", ">SQNR", ">drop", ""});
    for (const TradeOff& point : tuning.points) {
        const std::optional<double> drop = dropOf(point.figures);
        points.add({formatBytes(point.bytes), toString(point.figures.worstSqnr().value_or(Sqnr())),
                    drop ? formatFixed(*drop, 2) : "-", &point == &answer ? "<- written" : ""});
    }
    Table mix({">layers", "weights", "activations"});
    for (const auto& [schemes, count] : countSchemes(answer.recipe, workspace.model().layers()))
        mix.add({concat(count), toString(schemes.weights, Role::Weight),
                 toString(schemes.activations, Role::Activation)});
    return concat("On ", countOf(answer.figures.samples, "sample"), " that the search fitted to:\n",
                  points.text(), "\nWrote ", shown(output), ": ", formatBytes(tuning.floatBytes),
                  " -> ", formatBytes(answer.bytes), ".\n", mix.text(),
                  "\nChecked on other samples. ", describeComparison(tuning.check));
}

} // namespace

ExitCode runTune(const TuneArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    std::vector<Path> inputs = workspace.inputPaths();
    inputs.push_back(arguments.recipe);
    static_cast<void>(
        StagedOutput(arguments.output, inputs)); // Refused before the search, if at all.
    const Tuning tuning = tune(workspace, recipe, arguments.goal, context.job);
    const TradeOff& answer = tuning.points.at(tuning.answer.value_or(0));
    saveRecipe(answer.recipe, arguments.output, inputs);

    Json json{{"reached", tuning.reached},
              {"input_bytes", tuning.floatBytes},
              {"output_bytes", answer.bytes},
              {"recipe", Json::parse(quantscope::toJson(answer.recipe))},
              {"points", Json::array()}};
    for (const TradeOff& point : tuning.points)
        json["points"].push_back(toJson(point));
    putComparison(json, tuning.check);
    warnOfInputs(context.console, workspace, json);
    if (context.console.wantsJson())
        printJson(context.console, json);
    else
        context.console.print(describe(tuning, answer, workspace, arguments.output));
    if (tuning.reached)
        return ExitCode::Done;
    context.console.message(concat("No quantized model was found with ", describe(arguments.goal),
                                   ". The recipe is the one that comes nearest."));
    return ExitCode::ThresholdMissed;
}

} // namespace quantscope::cli
