#include "app/cli/reporting.h"
#include "app/cli/table.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"

namespace quantscope::cli {
namespace {

Recipe recipeFrom(const QuantizeArguments& arguments)
{

    Recipe recipe = arguments.recipe.empty() ? Recipe() : loadRecipe(arguments.recipe);
    if (arguments.target)
        recipe.target = parseTarget(*arguments.target);
    if (arguments.form)
        recipe.form = parseForm(*arguments.form);
    if (arguments.convention)
        recipe.convention = parseConvention(*arguments.convention);
    if (arguments.constantBOnly)
        recipe.constantBOnly = arguments.constantBOnly;
    if (arguments.targetCpu)
        recipe.targetCpu = parseTargetCpu(*arguments.targetCpu);
    if (arguments.weights)
        recipe.weights = parseScheme(*arguments.weights, Role::Weight);
    if (arguments.activations)
        recipe.activations = parseScheme(*arguments.activations, Role::Activation);
    return recipe;
}

Json toJson(const Outcome& outcome)
{
    Json json{{"input_bytes", outcome.inputBytes},
              {"output_bytes", outcome.outputBytes},
              {"quantized", outcome.plan.quantized},
              {"skipped", cli::toJson(outcome.plan.skipped)},
              {"notes", cli::toJson(outcome.plan.notes)},
              {"warnings", outcome.warnings()},
              {"target", nameOf(outcome.plan.destination.target)},
              {"form", nameOf(outcome.plan.destination.form)}};
    if (outcome.kernels) {
        json["kernels"] = Json::array();
        for (const auto& [id, op, onIntegers] : *outcome.kernels)
            json["kernels"].push_back({{"id", id}, {"kernel", op}, {"integer", onIntegers}});
    }
    if (outcome.latency)
        json["latency_ms"] = {{"float", outcome.latency->floatModel},
                              {"quantized", outcome.latency->quantized}};
    if (outcome.comparison)
        putComparison(json, *outcome.comparison);
    return json;
}

std::string describe(const Outcome& outcome, const Path& output)
{
    std::string text =
        concat("Wrote ", shown(output), ": ", formatBytes(outcome.inputBytes), " -> ",
               formatBytes(outcome.outputBytes), ", with ", outcome.plan.quantized.size(), " of ",
               countOf(outcome.plan.layers.size(), "layer"), " quantized.\n",
               describeSkipped(outcome.plan.skipped));
    Table notes({"layer", "note"});
    for (const auto& [id, note] : outcome.plan.notes)
        notes.add({id, note});
    if (!outcome.plan.notes.empty())
        text += '\n' + notes.text();
    if (outcome.kernels && !outcome.kernels->empty()) {
        Table kernels({"ONNX Runtime runs as", ">layers", ""});
        for (const auto& [op, ids] : layersByKernel(*outcome.kernels))
            kernels.add({op, concat(ids.size()), listOf(ids, 4)});
        text += '\n' + kernels.text();
    }
    if (outcome.comparison)
        text += '\n' + describeComparison(*outcome.comparison);
    if (outcome.latency)
        text +=
            concat("Latency on one thread: ", formatFixed(outcome.latency->floatModel, 3),
                   " ms float, ", formatFixed(outcome.latency->quantized, 3), " ms quantized\n");
    return text;
}

} // namespace

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    Recipe recipe = recipeFrom(arguments);
    const Workspace workspace = openWorkspace(arguments, context);
    recipe = restrictLayers(std::move(recipe), workspace.model().layers(), arguments.only,
                            arguments.skip);
    const Outcome outcome = workspace.exportModel(
        recipe, {arguments.output, !arguments.noVerify, {arguments.recipe}}, context.job);

    Json json = toJson(outcome);
    warnOfInputs(context.console, workspace, json);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    if (context.console.wantsJson())
        printJson(context.console, json);
    else
        context.console.print(describe(outcome, arguments.output));
    return ExitCode::Done;
}

} // namespace quantscope::cli
