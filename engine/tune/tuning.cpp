#include "engine/tune/tuning.h"

#include "engine/data/derived_source.h"
#include "engine/measure/gguf_decoder.h"
#include "engine/plan/target_profile.h"
#include "engine/tune/search.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Why the data cannot judge a recipe, as a sentence.
std::optional<std::string> whyNotJudged(const Workspace& workspace, const SearchRequest& request)
{
    if (!workspace.canEvaluate())
        return "Judging a recipe runs the model, so it needs data.";
    if (workspace.calibrationSource() == workspace.evaluationSource()
        && workspace.calibrationSource()->feedCount() < 2)
        return "A search checks its answer on samples that it has not fitted to, and the data is a "
               "single feed. Give more samples, or separate evaluation data.";
    if (workspace.hasRandomData() && request.goals.empty())
        return "Random noise says nothing of how a recipe does on real inputs.";
    return std::nullopt;
}

void requireSearchable(const Workspace& workspace, const Recipe& recipe,
                       const SearchRequest& request)
{
    workspace.model().requireGraph();
    requireSuited(workspace.model(), recipe.destination());
    if (workspace.canEvaluate())
        requireMemoryForDecoder(workspace.model());
    if (workspace.model().layers().empty())
        throw badInput("The model has no layer that can be quantized.");
    if (const std::optional<std::string> reason = whyNoForm(recipe.target, recipe.form))
        throw badInput(*reason);
    const TargetProfile& target = profileOf(recipe.target);
    if (target.execution != Execution::Deployed
        && std::ranges::count(request.goals, Figure::Speed, &Goal::figure) > 0)
        throw badInput("An export for ", target.title,
                       " cannot be timed here, so it can have no goal of speed.");
    if (const std::optional<std::string> gap = workspace.canEvaluate()
            ? whyTooIncomplete(*workspace.evaluationSource())
            : std::nullopt;
        gap && Objective(request).hasQualityGoal())
        throw badInput("No goal can be judged: ", *gap, '.');
    if (const std::optional<std::string> reason = whyNotJudged(workspace, request); reason
        && (Objective(request).hasQualityGoal()
            || (request.preference == Preference::Size && !request.goals.empty())))
        throw badInput(*reason);
}

} // namespace

Preference parsePreference(std::string_view name)
{
    const std::string lower = lowerCase(name);
    if (lower != "speed" && lower != "size")
        throw badInput("Unknown preference ", inQuotes(name), ". It is speed or size.");
    return lower == "speed" ? Preference::Speed : Preference::Size;
}

Tuning findRecipe(const Workspace& workspace, const Recipe& recipe, const SearchRequest& request,
                  const Job& job, const std::function<void(const Tuning&)>& onUpdate)
{
    requireSearchable(workspace, recipe, request);
    const std::optional<std::string> whyNot = whyNotJudged(workspace, request);
    Tuning result = Search(workspace.withShapesFor(recipe.destination(), job), recipe, request,
                           !whyNot, job, onUpdate)
                        .run();
    if (whyNot)
        result.cautions.push_back(*whyNot);
    if (result.isCutShort)
        result.cautions.emplace_back(
            "The search was stopped early, so this is the best that it had found by then.");
    return result;
}

Outcome exportAnswer(const Workspace& workspace, Tuning& search, const SearchRequest& request,
                     ExportOptions options, const Job& job)
{
    MeasuredRecipe answer = search.points.at(search.answer.value_or(0));
    const bool isHurried = job.stop.stop_requested();
    // An answer that has given NaN is run even so, which refuses it.
    options.verify =
        (options.verify && !isHurried) || sqnrOf(search.check).status == Sqnr::Status::NonFinite;
    options.heldOut = search.check;
    Outcome outcome =
        workspace.exportModel(answer.recipe, options, isHurried ? Job{job.onProgress} : job);
    if (outcome.comparison && search.check.samples > 0) {
        answer.bytes = outcome.outputBytes;
        answer.figures = *outcome.comparison;
        search.reached = Objective(request).isReachedBy(answer);
    }
    return outcome;
}

SearchRequest tuningRequest(const Recipe& recipe, std::vector<Goal> goals)
{
    Pins pins = Pins::of(recipe);
    pins.weights = false;
    return {std::move(goals), Preference::Size, std::nullopt, pins};
}

Tuning tune(const Workspace& workspace, const Recipe& recipe, const Goal& goal, const Job& job,
            const std::function<void(const Tuning&)>& onUpdate)
{
    Tuning result = findRecipe(workspace, recipe, tuningRequest(recipe, {goal}), job, onUpdate);
    job.throwIfCancelled();
    return result;
}

} // namespace quantscope
