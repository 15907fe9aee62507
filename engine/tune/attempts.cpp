#include "engine/tune/attempts.h"

#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

std::string explanationOf(const MeasuredRecipe& point, const std::string& reason,
                          std::uint64_t floatBytes)
{
    const char* const untimed = traitsOf(point.recipe.form).expandsAtLoad
        ? ", and runs as float does."
        : ", and was not timed.";
    const std::string text = concat(
        "The search chose ", point.name, ". ", reason, " It has ",
        formatFixed(100 * static_cast<double>(point.bytes)
                        / static_cast<double>(std::max<std::uint64_t>(floatBytes, 1)),
                    0),
        "% of float's size",
        point.speed ? concat(" and ", formatFixed(*point.speed, 2), " times its speed.") : untimed);
    if (point.figures.samples == 0)
        return text + " Its quality is unmeasured.";
    return concat(text, " It was judged by ", countOf(point.figures.samples, "held-out sample"),
                  ". ", gradeChecks(point.figures.task.checks).reason);
}

} // namespace

Attempts::Attempts(const Workspace& whole, const Objective& objective, Schedule& schedule,
                   const std::function<void(const Tuning&)>& onUpdate)
    : m_whole(whole)
    , m_objective(objective)
    , m_schedule(schedule)
    , m_onUpdate(onUpdate)
    , m_fitted(whole)
    , m_judge(whole.evaluator().forSearch(nullptr))
{
}

void Attempts::holdSamplesOut()
{
    const Job& job = m_schedule.job();
    m_schedule.begin("Reading the samples", 1);
    m_fitted = m_whole.withSamplesHeldOut().value_or(m_whole);
    const std::shared_ptr<const SampleSource> heldOut = m_fitted.evaluationSource();
    m_judge = m_whole.evaluator().forSearch(heldOut);
    if (m_judge.outputs(job).empty())
        throw badInput(
            "The model has no output that can be compared, so there is no error to measure.");
    if (Evaluator quick = m_judge.forTrials(job);
        2 * quick.samples()->feedCount() < heldOut->feedCount())
        m_judge = std::move(quick);
    if (!m_objective.hasQualityGoal()) {
        m_judge.fillCache(job);
        return;
    }
    const Comparison baseline = m_judge.measureBaseline(job);
    m_objective.requireJudgeable(baseline);
    // A few samples may be near chance by bad luck, so all of them decide.
    if (m_objective.hasGoalFor(Figure::Drop) && !baseline.doubtOfLabels.empty())
        static_cast<void>(
            missedGoals(m_whole.evaluator().measureBaseline(job), {{.figure = Figure::Drop}}));
}

void Attempts::measure(Attempt& attempt, const Evaluator& judge)
{
    MeasuredRecipe& point = attempt.point;
    const Manner& manner = attempt.manner;
    m_schedule.begin("Trying " + point.name, runsToTry(point.recipe));
    const double start = m_schedule.secondsSpent();
    const std::optional<double> speed = point.speed;
    // A rewritten model is as large as the float one, so only the final fit is kept.
    point =
        tryRecipe(manner.isFinalFit ? m_whole : m_fitted.withOwnCaches(),
                  {point.name, point.recipe}, judge, manner.isTimed && !speed, m_schedule.job());
    point.speed = speed ? speed : point.speed;
    if (m_fitted.evaluatesOnCalibration() && point.figures.samples > 0)
        point.figures.sampling = Sampling::Calibration;
    else if (m_fitted.evaluationSource() != m_whole.evaluationSource())
        point.figures.sampling = Sampling::HeldOut;
    attempt.seconds = m_schedule.secondsSpent() - start;
    attempt.standing = manner.judge(point);
}

const Attempts::Attempt& Attempts::run(const NamedRecipe& named, Manner manner)
{
    for (Attempt& known : m_attempts) {
        if (known.point.recipe == named.recipe) {
            known.manner.judge = std::move(manner.judge);
            known.standing = known.manner.judge(known.point);
            return known;
        }
    }
    Attempt attempt{{.recipe = named.recipe, .name = named.name}, std::move(manner)};
    measure(attempt, m_judge);
    m_attempts.push_back(std::move(attempt));
    // The export will do the answer's work again, on more samples.
    m_schedule.reserve(best().manner.isFinalFit ? 0 : 1.5 * best().seconds);
    if (m_onUpdate)
        m_onUpdate(summary());
    return m_attempts.back();
}

void Attempts::addUnmeasured(const NamedRecipe& named, const Job& job)
{
    const Outcome outcome = evaluate(m_whole, named.recipe, {.size = true}, job);
    m_attempts.push_back({.point = {.recipe = named.recipe,
                                    .bytes = outcome.outputBytes,
                                    .name = named.name,
                                    .oldestRuntime = outcome.oldestRuntime},
                          .standing = {static_cast<double>(outcome.outputBytes)},
                          .isConfirmed = true});
}

std::size_t Attempts::placeOfBest() const
{
    return std::ranges::max_element(
               m_attempts, {},
               [this](const Attempt& attempt) { return m_objective.rankOf(attempt.standing); })
        - m_attempts.begin();
}

bool Attempts::confirmTheBest()
{
    Attempt& leader = m_attempts[placeOfBest()];
    if (leader.isConfirmed)
        return false;
    MeasuredRecipe& point = leader.point;
    if (point.figures.samples < m_fitted.evaluationSource()->sampleCount()
        && m_judge.samples()->feedCount() < m_fitted.evaluationSource()->feedCount())
        measure(leader, m_judge.on(m_fitted.evaluationSource()));
    if (&leader == &best()) {
        m_schedule.reserve(0);
        m_schedule.begin("Preparing " + point.name,
                         leader.manner.isFinalFit ? 1 : runsToTry(point.recipe));
        point.bytes = evaluate(m_whole, point.recipe, {.size = true}, m_schedule.job()).outputBytes;
        leader.standing = leader.manner.judge(point);
        leader.isConfirmed = true;
    }
    return true;
}

Tuning Attempts::summary() const
{
    const Attempt& chosen = best();
    Tuning tuning{.floatBytes = m_whole.model().bytesOnDisk(),
                  .check = chosen.point.figures,
                  .reached = m_objective.isReachedBy(chosen.point),
                  .decisions = m_decisions};
    for (const Attempt& attempt : m_attempts)
        tuning.points.push_back(attempt.point);
    std::ranges::stable_sort(tuning.points, {}, &MeasuredRecipe::bytes);
    tuning.answer = std::ranges::find(tuning.points, chosen.point.recipe, &MeasuredRecipe::recipe)
        - tuning.points.begin();
    const std::string reason = chosen.point.figures.samples > 0
        ? m_objective.reasonFor(chosen.standing)
        : "It is the best of the recipes that are safe without data.";
    tuning.explanation = explanationOf(chosen.point, reason, tuning.floatBytes) + m_reasons;
    if (const std::optional<std::string> doubt =
            tuning.check.samples > 0 ? whyUncertain(chosen.point) : std::nullopt)
        tuning.cautions.push_back(*doubt);
    return tuning;
}

} // namespace quantscope
