#include "app/cli/reporting.h"
#include "app/cli/table.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"

namespace quantscope::cli {
namespace {

Recipe recipeFrom(const QuantizeArguments& arguments)
{
    requireKnownTarget(arguments.target);
    requireKnownForm(arguments.form);
    Recipe recipe = arguments.recipe.empty() ? Recipe() : loadRecipe(arguments.recipe);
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
    Json json{
        {"input_bytes", outcome.inputBytes},        {"output_bytes", outcome.outputBytes},
        {"quantized", outcome.plan.quantized},      {"skipped", cli::toJson(outcome.plan.skipped)},
        {"notes", cli::toJson(outcome.plan.notes)}, {"warnings", outcome.plan.warnings}};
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
    return outcome.comparison ? text + '\n' + describeComparison(*outcome.comparison) : text;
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
    for (const std::string& warning : outcome.plan.warnings)
        context.console.message("Note: " + warning);
    if (context.console.wantsJson())
        printJson(context.console, json);
    else
        context.console.print(describe(outcome, arguments.output));
    return ExitCode::Done;
}

} // namespace quantscope::cli
