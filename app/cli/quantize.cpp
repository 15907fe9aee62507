#include "app/cli/commands.h"
#include "engine/plan/recipe_file.h"
#include "engine/workspace/staged_export.h"

namespace quantscope::cli {
namespace {

/// An export is calibrated, which takes about three runs over the data, and is then measured.
constexpr double passesOfExport = 5;

} // namespace

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    Budget budget(arguments.budget);
    auto [workspace, recipe] = openWithRecipe(arguments, context, budget);
    std::vector<Path> inputs = inputsOf(workspace, arguments);
    // Either file is refused before the work, if at all.
    static_cast<void>(StagedExport(workspace.model(), arguments.output, inputs));
    if (!arguments.savedRecipe.empty()) {
        if (std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.savedRecipe))
            == std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.output)))
            throw badInput("The recipe and the model cannot both be written to ",
                           shown(arguments.output), '.');
        static_cast<void>(StagedOutput(arguments.savedRecipe, inputs));
    }

    const ExportOptions options{.output = arguments.output,
                                .verify = !arguments.noVerify,
                                .otherInputs = {arguments.recipe},
                                .timingDeadline = budget.deadline()};
    std::optional<Tuning> search;
    std::optional<FirstAnswer> allocated;
    Outcome outcome;
    if (arguments.isAuto) {
        Pins pins = Pins::of(recipe);
        pins.weights = pins.weights || arguments.weights;
        SearchRequest request = requestFrom(arguments, {.pins = pins});
        request.budgetSeconds = budget.secondsLeft(passesOfExport);
        search = findRecipe(workspace, recipe, request, context.job);
        recipe = search->points.at(search->answer.value_or(0)).recipe;
        outcome = exportAnswer(workspace, *search, request, options, context.job);
    } else {
        if (arguments.leavesSchemesOpen())
            recipe = allocated.emplace(firstAnswer(workspace, recipe, context.job)).named.recipe;
        outcome = workspace.exportModel(recipe, options, context.job);
    }
    inputs.push_back(outcome.dataFile);
    if (!arguments.savedRecipe.empty())
        saveRecipe(recipe, arguments.savedRecipe, inputs);

    warnOfInputs(context.console, workspace);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    context.console.print(renderOutcome(workspace, outcome, search, allocated, arguments.output,
                                        context.console.style()));
    return search ? concludeSearch(*search, arguments, context) : ExitCode::Done;
}

} // namespace quantscope::cli
