#include "app/cli/commands.h"
#include "engine/export/gguf_export.h"
#include "engine/plan/recipe_file.h"
#include "engine/workspace/gguf_exporting.h"

namespace quantscope::cli {
namespace {

/// An export is calibrated, which takes about three runs over the data, and is then measured.
constexpr double passesOfExport = 5;

/// Any of the files is refused before the work, if at all.
void requireWritable(const QuantizeArguments& arguments, const Workspace& workspace,
                     const std::vector<Path>& inputs)
{
    if (!workspace.model().gguf()
        && !(arguments.savedImatrix.empty() && arguments.savedTypes.empty()))
        throw badInput("Only a GGUF model has an importance matrix and types of tensors to save.");
    if (!arguments.savedImatrix.empty() && !workspace.canPredict())
        throw badInput("The importance matrix comes from running the model, so it needs data.");
    static_cast<void>(StagedExport(workspace.model(), arguments.output, inputs));
    std::map<Path, const char*> taken;
    for (const auto& [path, content] : {std::pair(arguments.output, "model"),
                                        {arguments.savedRecipe, "recipe"},
                                        {arguments.savedImatrix, "importance matrix"},
                                        {arguments.savedTypes, "list of types"}}) {
        if (path.empty())
            continue;
        const auto [other, isNew] = taken.emplace(
            std::filesystem::weakly_canonical(std::filesystem::absolute(path)), content);
        if (!isNew)
            throw badInput("The ", content, " and the ", other->second,
                           " cannot both be written to ", shown(path), '.');
        if (taken.size() > 1)
            static_cast<void>(StagedOutput(path, inputs));
    }
}

/// The harm is drawn where it is known already, and holds for the export as it is.
SummaryPictures drawOutcome(const Workspace& workspace, const Recipe& recipe,
                            const Outcome& outcome)
{
    const bool isKnown =
        workspace.knowsSensitivity() && !recipe.recover.any() && outcome.inputs.empty();
    return drawExport(workspace.model(), outcome.plan,
                      isKnown ? std::optional(workspace.predict(outcome.plan)) : std::nullopt);
}

} // namespace

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    Budget budget(arguments.budget);
    auto [workspace, recipe] = openWithRecipe(arguments, context, budget);
    std::vector<Path> inputs = inputsOf(workspace, arguments);
    requireWritable(arguments, workspace, inputs);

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
    if (!arguments.savedTypes.empty())
        writeWholeFile(arguments.savedTypes, tensorTypesOf(workspace.model(), outcome.plan),
                       inputs);
    if (!arguments.savedImatrix.empty()) {
        StagedOutput file(arguments.savedImatrix, inputs);
        writeImportance(workspace, file, context.job);
        file.commit();
    }

    warnOfInputs(context.console, workspace);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    context.console.print(
        std::bind_front(renderOutcome, workspace, outcome, search, allocated, arguments.output),
        std::bind_front(drawOutcome, workspace, recipe, outcome));
    return search ? concludeSearch(*search, arguments, context) : ExitCode::Done;
}

} // namespace quantscope::cli
