#include "engine/diagnose/screening.h"
#include "engine/tune/stages.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A change must gain this much to be kept.
constexpr double leastChangeDb = 0.25;

/// No change makes up for so much, against a form that is as fast.
constexpr double hopelessDb = 5;

/// Above this there is little left to win, and accuracy can be spent on headroom.
constexpr double ampleDb = 35;

constexpr std::size_t mostSpared = 8;
constexpr double runsToFit = 12;

class FastStage {
public:
    explicit FastStage(const Search& search)
        : m_search(search)
        , m_objective(search.objective)
    {
    }

    void run(std::vector<const MeasuredRecipe*> forms)
    {
        std::erase_if(forms, [this](const MeasuredRecipe* form) {
            return !m_objective.meetsSizeAndSpeed(*form) || !isFast(*form, worthwhileSpeed);
        });
        std::ranges::stable_sort(forms, std::greater(), [this](const MeasuredRecipe* form) {
            return m_objective.scoreOf(*form);
        });
        std::vector<const MeasuredRecipe*> rivals = forms;
        const MeasuredRecipe* challenger = nullptr;
        for (const MeasuredRecipe* form : forms) {
            const auto outclasses = [&](const MeasuredRecipe* other) {
                return assumedSpeed(*other) >= nearSpeed * assumedSpeed(*form)
                    && m_objective.accuracyOf(*other) > m_objective.accuracyOf(*form) + hopelessDb;
            };
            if (nearSpeed * speedToBeat() > assumedSpeed(*form)
                || std::ranges::any_of(rivals, outclasses))
                continue;
            const MeasuredRecipe& improved = *rivals.emplace_back(&improve(*form));
            if (!m_objective.isAccurate(improved)
                && (challenger == nullptr
                    || m_objective.scoreOf(improved) > m_objective.scoreOf(*challenger)))
                challenger = &improved;
        }
        if (challenger != nullptr && isWorthImproving(*challenger))
            fit(*challenger);
        // Few bits in blocks are for a size. Spared until they are good, they gain little on 8
        // bits.
        if (challenger != nullptr && isWorthImproving(*challenger)
            && (challenger->recipe.form != Form::NBits || m_objective.hasQualityGoal()))
            spareWorstLayers(*challenger);
        if (const MeasuredRecipe& best = *m_search.attempts.best().point; gainsFromFitting(best))
            fit(best);
    }

private:
    [[nodiscard]] bool isFast(const MeasuredRecipe& point, double least = leastFastSpeed) const
    {
        const Pins& pins = m_search.request.pins;
        return pins.form || pins.activations || pins.weights || assumedSpeed(point) >= least;
    }

    /// Of the best recipe so far, if that is accurate enough.
    [[nodiscard]] double speedToBeat() const
    {
        const MeasuredRecipe& best = *m_search.attempts.best().point;
        return m_objective.meetsSizeAndSpeed(best) && m_objective.isAccurate(best)
            ? assumedSpeed(best)
            : 0;
    }

    [[nodiscard]] bool isWorthImproving(const MeasuredRecipe& point) const
    {
        return m_objective.meetsSizeAndSpeed(point) && isFast(point)
            && nearSpeed * assumedSpeed(point) > speedToBeat();
    }

    /// GPTQ makes up for coarse weights, and for what static activations lose in earlier layers.
    [[nodiscard]] static bool gainsFromFitting(const MeasuredRecipe& point)
    {
        const auto [weights, activations, form] = defaultSchemes(point.recipe, true);
        const bool isCoarse =
            infoOf(weights.format).bits < 8 || weights.codeUse == CodeUse::Reduced;
        return point.roundsActivations && (isCoarse || !activations.dynamic)
            && sqnrOf(point.figures).rank() < ampleDb;
    }

    const MeasuredRecipe* attempt(const MeasuredRecipe& from, const Change& change,
                                  bool isFinalFit = false)
    {
        const std::optional<Strategy> strategy =
            m_search.strategies.changed({from.name, from.recipe}, change);
        if (!strategy)
            return nullptr;
        return m_search.attempts.runIfPossible(
            *strategy,
            {change.cost == Change::Cost::Nothing ? from.speed : std::nullopt, isFinalFit});
    }

    [[nodiscard]] bool isStepForward(const MeasuredRecipe& from, const MeasuredRecipe& to) const
    {
        if (!m_objective.meetsSizeAndSpeed(to) || !isFast(to))
            return false;
        if (m_objective.isAccurate(from))
            return m_objective.isAccurate(to)
                && m_objective.scoreOf(to) > m_objective.scoreOf(from) + leastChangeDb;
        return m_objective.accuracyOf(to) > m_objective.accuracyOf(from) + leastChangeDb;
    }

    [[nodiscard]] bool isWorthTrying(const Change& change, const MeasuredRecipe& present) const
    {
        if (!m_objective.isAccurate(present) || change.cost == Change::Cost::Little)
            return true;
        // Other ranges change little, and by erratic figures the luckiest would win.
        return change.cost != Change::Cost::Much && !present.figures.isErratic();
    }

    /// Tries each change on top of those that it has kept.
    const MeasuredRecipe& improve(const MeasuredRecipe& form)
    {
        const std::vector<Change> changes = m_search.strategies.changesTo(form.recipe);
        m_search.schedule.expect(runsToFit + (2 * static_cast<double>(changes.size())));
        const MeasuredRecipe* present = &form;
        for (const Change& change : changes) {
            if (!isWorthTrying(change, *present))
                continue;
            const MeasuredRecipe* next = attempt(*present, change);
            if (next == nullptr)
                continue;
            const bool isAffordable = change.cost == Change::Cost::Headroom
                && m_objective.isAccurate(*next)
                && next->figures.cautiousSqnr().value_or(Sqnr()).rank() >= ampleDb
                && assumedSpeed(*next) >= 0.95 * assumedSpeed(*present);
            if (isAffordable) {
                m_search.attempts.ruleOut(form);
                m_search.attempts.ruleOut(*present);
            }
            if (isAffordable || isStepForward(*present, *next))
                present = next;
        }
        return *present;
    }

    /// It is too slow to do twice, so it is done as the export will do it. It holds the same
    /// samples out as the search.
    void fit(const MeasuredRecipe& point)
    {
        m_search.schedule.expect(runsToFit);
        if (const std::optional<Change> change = m_search.strategies.fitting(point.recipe))
            attempt(point, *change, true);
    }

    void spareWorstLayers(const MeasuredRecipe& point)
    {
        const Job& job = m_search.schedule.job();
        const Workspace& fitted = m_search.attempts.fitted();
        const std::vector<Layer>& layers = fitted.model().layers();
        m_search.schedule.expect(runsToScreen(layers.size(), mostSpared)
                                 + (5 * runsToTry(point.recipe)));
        Recipe rewriting = point.recipe;
        rewriting.recover.bias = rewriting.recover.gptq = rewriting.recover.learned = false;
        const std::vector<std::size_t> worst = findWorstLayers(
            Trials(fitted.withOwnCaches().recovered(rewriting, job), point.recipe.destination(),
                   fitted.calibrationSource(), job),
            schemesByLayer(point.recipe, layers, true), mostSpared, m_search.schedule);
        for (std::size_t count = 1; count <= worst.size(); count *= 2) {
            const std::optional<Change> change = m_search.strategies.sparing(
                point.recipe, concat("with ", countOf(count, "harmful layer"), " spared"),
                {worst.begin(), worst.begin() + count});
            const MeasuredRecipe* spared = change ? attempt(point, *change) : nullptr;
            if (spared == nullptr || m_objective.isAccurate(*spared) || !isWorthImproving(*spared))
                return;
        }
    }

    const Search& m_search;
    const Objective& m_objective;
};

} // namespace

void improveFastForms(const Search& search, const std::vector<const MeasuredRecipe*>& forms)
{
    FastStage(search).run(forms);
}

} // namespace quantscope
