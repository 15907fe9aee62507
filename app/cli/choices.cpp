#include "app/cli/commands.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/data_opening.h"

namespace quantscope::cli {
namespace {

Recipe recipeFrom(const ChoiceArguments& arguments, Target usual)
{
    Recipe recipe =
        arguments.recipe.empty() ? plainRecipeFor({.target = usual}) : loadRecipe(arguments.recipe);
    if (arguments.target)
        recipe.target = parseTarget(*arguments.target);
    if (arguments.form)
        recipe.form = parseForm(*arguments.form);
    if (arguments.floatType)
        recipe.floatType = parseFloatType(*arguments.floatType);
    for (const std::string& shape : arguments.shapes)
        addShape(recipe.shapes, shape);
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
    if (!arguments.recover.empty())
        recipe.recover = parseRecoverySteps(listOf(arguments.recover, arguments.recover.size()));
    return recipe;
}

} // namespace

Workspace openWorkspace(const ModelArguments& arguments, const Context& context)
{
    Workspace workspace =
        Workspace::open(arguments.model, context.backend, context.job).withRuntime(context.runtime);
    if (arguments.expandsWeights)
        workspace = workspace.withWeightsExpanded();
    DataSettings data = arguments.data;
    data.preprocessing = {};
    data = withUsualPreprocessing(workspace.model(), data);
    for (const auto& edit : arguments.pictureEdits)
        edit(data.preprocessing);
    for (const std::string& link : arguments.state)
        data.state.push_back(parseStateLink(link, workspace.model().graph()));
    if (!data.calibration.empty()) {
        workspace = workspace.withData(data, context.job);
        noteIdleDataFlags(workspace, context);
    }
    return workspace;
}

void warnOfInputs(Console& console, const Workspace& workspace)
{
    for (const std::string& warning : inputWarnings(workspace))
        console.message("Warning: " + warning);
}

std::pair<Workspace, Recipe> openWithRecipe(const ChoiceArguments& arguments,
                                            const Context& context)
{
    Recipe recipe = recipeFrom(arguments, defaultTarget);
    const Workspace opened = openWorkspace(arguments, context);
    if (const Target usual = usualTargetOf(opened.model()); usual != defaultTarget)
        recipe = recipeFrom(arguments, usual);
    const Workspace workspace = opened.withShapesFor(recipe.destination(), context.job);
    noteIdleRecipeFlags(workspace, recipe, context);
    return {workspace,
            restrictLayers(recipe, workspace.model().layers(), arguments.only, arguments.skip)};
}

std::pair<Workspace, Recipe> openWithRecipe(const ChoiceArguments& arguments,
                                            const Context& context, Budget& budget)
{
    std::optional<std::pair<Workspace, Recipe>> opened;
    budget.insistOn(context.job, [&](const Job& job) {
        opened = openWithRecipe(
            arguments, {context.backend, context.runtime, job, context.console, context.given});
        opened->first = budget.fitted(opened->first, job);
    });
    return std::move(opened).value(); // NOLINT(bugprone-unchecked-optional-access)
}

std::vector<Path> inputsOf(const Workspace& workspace, const ChoiceArguments& arguments)
{
    std::vector<Path> inputs = workspace.inputPaths();
    inputs.push_back(arguments.recipe);
    return inputs;
}

} // namespace quantscope::cli
