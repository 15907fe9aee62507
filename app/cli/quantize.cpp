#include "app/cli/commands.h"
#include "engine/base/staged_output.h"
#include "engine/plan/recipe_file.h"
#include "engine/workspace/exporting.h"

namespace quantscope::cli {

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    auto [workspace, recipe] = openWithRecipe(arguments, context);
    std::vector<Path> inputs = workspace.inputPaths();
    inputs.push_back(arguments.recipe);
    // Either file is refused before the work, if at all.
    static_cast<void>(StagedOutput(arguments.output, inputs));
    if (!arguments.savedRecipe.empty()) {
        if (std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.savedRecipe))
            == std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.output)))
            throw badInput("The recipe and the model cannot both be written to ",
                           shown(arguments.output), '.');
        static_cast<void>(StagedOutput(arguments.savedRecipe, inputs));
    }

    std::optional<Tuning> search;
    if (arguments.isAuto) {
        Pins pins = Pins::of(recipe);
        pins.weights = pins.weights || arguments.weights;
        search = findRecipe(workspace, recipe, requestFrom(arguments, {.pins = pins}), context.job);
        recipe = search->points.at(search->answer.value_or(0)).recipe;
    }
    // An interrupt ends the search, and its best recipe is still exported.
    const bool isHurried = search && context.job.stop.stop_requested();
    const Outcome outcome =
        writeExport(workspace, recipe,
                    {arguments.output, !arguments.noVerify && !isHurried, {arguments.recipe}},
                    isHurried ? Job{context.job.onProgress} : context.job);
    if (!arguments.savedRecipe.empty())
        saveRecipe(recipe, arguments.savedRecipe, inputs);

    warnOfInputs(context.console, workspace);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    context.console.print(
        renderOutcome(workspace, outcome, search, arguments.output, context.console.style()));
    return search ? concludeSearch(*search, arguments, context) : ExitCode::Done;
}

} // namespace quantscope::cli
