#include "engine/tune/search_path.h"
#include "engine/tune/stages.h"
#include "engine/workspace/exporting.h"

#include <numeric>
#include <set>

namespace quantscope {
namespace {

/// Spread over the path, besides those that the search for the goal visits.
constexpr std::size_t plottedPoints = 7;

/// The first place from `first` up to `end` for which `holds`, taking it to hold from there on.
std::size_t firstWhere(std::size_t first, std::size_t end,
                       const std::function<bool(std::size_t)>& holds)
{
    while (first < end) {
        const std::size_t middle = std::midpoint(first, end);
        if (holds(middle))
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

/// Where size is wanted, pinned activations keep their format, but may get other ranges.
Pins pinsOfPath(const SearchRequest& request)
{
    return {request.pins.weights,
            request.pins.activations && request.preference == Preference::Speed};
}

bool holds(const Objective& objective, const MeasuredRecipe& point)
{
    return objective.isAccurate(point)
        && (objective.hasQualityGoal() || meetsDefaultSqnr(point.figures));
}

/// Where that adds little to the size, it is not worth measuring every layer.
bool isMendedByBlocks(const Search& search, const MeasuredRecipe& base)
{
    constexpr double mostGrowth = 1.25;
    for (const Change& change : search.strategies.finerWeights(base.recipe)) {
        const auto finer = search.strategies.changed({base.name, base.recipe}, change);
        const MeasuredRecipe* point = finer ? search.attempts.runIfPossible(*finer, {}) : nullptr;
        if (point == nullptr
            || static_cast<double>(point->bytes) > mostGrowth * static_cast<double>(base.bytes))
            return false;
        if (holds(search.objective, *point))
            return true;
    }
    return false;
}

/// Such as "stored int4/int8 weights, chosen by layer".
std::string nameOfMix(const Recipe& recipe, const std::vector<Layer>& layers)
{
    std::set<std::pair<int, std::string_view>> formats;
    for (const auto& [schemes, count] : countSchemes(recipe, layers)) {
        if (!schemes.weights.isNone())
            formats.emplace(infoOf(schemes.weights.format).bits,
                            infoOf(schemes.weights.format).name);
    }
    std::string names;
    for (const auto& [bits, name] : formats)
        names += concat(names.empty() ? "" : "/", name);
    return nameOfDefaults(recipe, names) + ", chosen by layer";
}

class SizeStage {
public:
    SizeStage(const Search& search, Recipe base)
        : m_search(search)
        , m_base(std::move(base))
        , m_trials(search.attempts.fitted(), m_base.destination(),
                   search.attempts.fitted().calibrationSource(), search.schedule.job())
        , m_path(measureOptions(m_trials, m_base, pinsOfPath(search.request),
                                search.objective.hasGoalFor(Figure::Sqnr) ? Loss::OfOutputs
                                                                          : Loss::OfTask,
                                search.schedule))
    {
    }

    void run()
    {
        const Objective& objective = m_search.objective;
        const std::optional<double> maxBytes = objective.maxBytes();
        std::size_t place = maxBytes && !objective.hasQualityGoal() ? largestWithin(*maxBytes, 0)
                                                                    : smallestThatHolds();
        // The first recipe that holds only just does, and a hair more of size can bring decibels.
        if (m_search.request.goals.empty()) {
            const std::size_t roomier =
                largestWithin(nearSize * static_cast<double>(pointAt(place, true).bytes), place);
            place = holds(objective, pointAt(roomier, true)) ? roomier : place;
        }
        m_first = place;
        pointAt(place, true);
        const bool isPlotted = m_search.request.preference == Preference::Size;
        for (std::size_t i = 0; isPlotted && i < plottedPoints; ++i)
            pointAt(i * (m_path.size() - 1) / (plottedPoints - 1), false);
    }

private:
    [[nodiscard]] const Job& job() const { return m_search.schedule.job(); }
    [[nodiscard]] Recipe recipeAt(std::size_t place) const
    {
        return m_path.recipeAt(place, m_base, m_trials.workspace().model().layers());
    }

    const MeasuredRecipe& pointAt(std::size_t place, bool isOnAllHeldOut)
    {
        const Recipe recipe = recipeAt(place);
        return m_search.attempts.run(
            {recipe.rules == m_base.rules
                 ? nameOfDefaults(recipe)
                 : nameOfMix(recipe, m_trials.workspace().model().layers()),
             recipe},
            {.isOnAllHeldOut = isOnAllHeldOut, .isCandidate = place >= m_first});
    }

    std::size_t smallestThatHolds()
    {
        const std::size_t last = m_path.size() - 1;
        const std::size_t fitted = firstWhere(0, last, [this](std::size_t place) {
            m_search.schedule.begin("Running whole recipes", runsToTry(m_base));
            // It is not timed, so any speed will do.
            return holds(m_search.objective,
                         tryStrategy(m_trials.workspace(), {{}, recipeAt(place)},
                                     m_trials.evaluator(), 1, job()));
        });
        const auto passes = [this](std::size_t place) {
            return holds(m_search.objective, pointAt(place, true));
        };
        return passes(fitted) ? fitted : std::min(firstWhere(fitted + 1, last, passes), last);
    }

    /// The last place from `first` on whose export has at most `bytes`, or else `first`.
    [[nodiscard]] std::size_t largestWithin(double bytes, std::size_t first) const
    {
        const auto isTooLarge = [&](std::size_t place) {
            m_search.schedule.begin("Sizing whole recipes", runsToTry(m_base));
            const Outcome sized =
                evaluate(m_search.attempts.whole(), recipeAt(place), {.size = true}, job());
            return static_cast<double>(sized.outputBytes) > bytes;
        };
        return firstWhere(first + 1, m_path.size(), isTooLarge) - 1;
    }

    const Search& m_search;
    Recipe m_base;
    Trials m_trials;
    SearchPath m_path;
    /// The first place that may be the answer. The held-out samples can make that larger, but their
    /// luck must not make it smaller.
    std::size_t m_first = SIZE_MAX;
};

} // namespace

void searchLayerSchemes(const Search& search, const MeasuredRecipe& base, const Recipe& start)
{
    if (search.request.goals.empty() && !holds(search.objective, base)
        && isMendedByBlocks(search, base))
        return;
    Recipe recipe = base.recipe;
    // Weights that are chosen but not pinned are one more candidate.
    if (!whyUnsupported(recipe.destination(), start.weights, std::nullopt))
        recipe.weights = start.weights;
    SizeStage(search, std::move(recipe)).run();
}

} // namespace quantscope
