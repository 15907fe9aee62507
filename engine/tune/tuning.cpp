#include "engine/tune/tuning.h"

#include "engine/data/derived_source.h"
#include "engine/diagnose/trials.h"
#include "engine/plan/target_profile.h"
#include "engine/tune/stages.h"
#include "engine/workspace/budget.h"
#include "engine/workspace/exporting.h"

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

void requireFiniteFloat(const Search& search, const MeasuredRecipe& first)
{
    if (sqnrOf(first.figures).status != Sqnr::Status::NonFinite)
        return;
    const Workspace& workspace = search.attempts.fitted();
    const Job& job = search.schedule.job();
    if (sqnrOf(Trials(workspace, first.recipe.destination(), workspace.evaluationSource(), job)
                   .run(std::vector<LayerSchemes>(workspace.model().layers().size()), job))
            .status
        == Sqnr::Status::NonFinite)
        throw badInput("The float model's outputs hold NaN or infinity on this data, so there is "
                       "no error to measure.");
}

void searchWithData(const Search& search, const std::vector<Strategy>& forms, const Recipe& start)
{
    constexpr double laterRuns = 20;
    search.schedule.expect(static_cast<double>(forms.size()) + laterRuns);
    search.attempts.holdSamplesOut();
    std::vector<const MeasuredRecipe*> tried{&search.attempts.run(forms.front(), {})};
    requireFiniteFloat(search, *tried.front());
    for (const Strategy& form : std::span(forms).subspan(1)) {
        if (const MeasuredRecipe* point = search.attempts.runIfPossible(form, {}))
            tried.push_back(point);
    }
    const Objective& objective = search.objective;
    if (objective.valuesSpeed())
        improveFastForms(search, tried);

    if (!search.attempts.best().isForSpeed) {
        // Stored weights are the smallest form, but one that is pinned may leave several.
        const bool isStored = tried.front()->recipe.form == Form::Storage;
        const auto isStatic = [&start](const MeasuredRecipe* point) {
            return point->recipe.activations == start.activations;
        };
        const auto own = std::ranges::find_if(tried, isStatic);
        searchLayerSchemes(search, isStored || own == tried.end() ? *tried.front() : **own, start);
    }
    search.attempts.confirmTheBest();
}

/// The forms can still be sized and timed.
void searchWithoutData(const Search& search, const std::vector<Strategy>& forms)
{
    search.schedule.expect(static_cast<double>(forms.size()));
    if (whyNotTimedUnasked(search.attempts.whole().model()))
        return;
    for (const Strategy& form : forms) {
        if (search.attempts.runIfPossible(form, {}) == nullptr)
            return;
    }
}

} // namespace

Preference parsePreference(std::string_view name)
{
    const std::string lower = lowerCase(name);
    if (lower != "speed" && lower != "size")
        throw badInput("Unknown preference ", inQuotes(name), ". It is speed or size.");
    return lower == "speed" ? Preference::Speed : Preference::Size;
}

std::optional<double> dropOf(const Comparison& comparison)
{
    if (comparison.top1)
        return comparison.top1->drop;
    if (const FigureValues& figures = comparison.task.figures;
        comparison.task.kind == TaskKind::Classification && figures.contains(Figure::Agreement))
        return std::round(1e9 * (100 - figures.at(Figure::Agreement)))
            / 1e9; // So that 3 in 1,000 is exactly 0.3.
    if (const std::optional<Answers>& answers = comparison.answers)
        return answers->percent(answers->count - answers->same);
    return std::nullopt;
}

Tuning findRecipe(const Workspace& workspace, const Recipe& recipe, const SearchRequest& request,
                  const Job& job, const std::function<void(const Tuning&)>& onUpdate)
{
    requireSearchable(workspace, recipe, request);
    Schedule schedule(job, request.budgetSeconds);
    const std::optional<std::string> whyNot = whyNotJudged(workspace, request);
    const Objective objective(request);
    const Strategies strategies(whyNot ? workspace.withMissingData({}) : workspace, recipe,
                                request.pins);
    const std::vector<Strategy> forms =
        strategies.forms(objective.maxBytes() || request.preference == Preference::Size, job);
    Attempts attempts(workspace, objective, schedule, onUpdate);
    const Search search{request, objective, strategies, schedule, attempts};
    const bool isComplete = completes([&] {
        if (whyNot)
            searchWithoutData(search, forms);
        else
            searchWithData(search, forms, recipe);
    });
    if (attempts.isEmpty() && !isComplete && !job.stop.stop_requested())
        throw budgetTooShort();
    if (attempts.isEmpty())
        attempts.addUnmeasured(forms.front(), job);

    Tuning result = attempts.summary();
    result.isCutShort = !isComplete;
    if (whyNot)
        result.cautions.push_back(*whyNot);
    if (!isComplete)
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

std::vector<std::pair<LayerSchemes, std::size_t>> countSchemes(const Recipe& recipe,
                                                               const std::vector<Layer>& layers)
{
    using Count = std::pair<LayerSchemes, std::size_t>;
    std::vector<Count> counts;
    const std::vector<LayerSchemes> schemes = schemesByLayer(recipe, layers, true);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const LayerSchemes own = schemes[i].relevantTo(layers[i]);
        const auto known = std::ranges::find(counts, own, &Count::first);
        ++(known != counts.end() ? *known : counts.emplace_back(own, 0)).second;
    }
    std::ranges::stable_sort(counts, std::greater(), &Count::second);
    return counts;
}

} // namespace quantscope
