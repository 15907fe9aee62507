#include "engine/tune/attempts.h"

#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

std::string explanationOf(const Objective::Choice& choice, std::uint64_t floatBytes)
{
    const MeasuredRecipe& point = *choice.point;
    const std::string text =
        concat("The search chose ", point.name, ". ", choice.reason, " It has ",
               formatFixed(100 * static_cast<double>(point.bytes)
                               / static_cast<double>(std::max<std::uint64_t>(floatBytes, 1)),
                           0),
               "% of float's size",
               point.speed ? concat(" and ", formatFixed(*point.speed, 2), " times its speed.")
                           : ", and was not timed.");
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

void Attempts::measure(Attempt& attempt)
{
    MeasuredRecipe& point = attempt.point;
    const Manner& manner = attempt.manner;
    m_schedule.begin("Trying " + point.name, runsToTry(point.recipe));
    const double start = m_schedule.secondsSpent();
    const bool widens = manner.isOnAllHeldOut && m_judge.samples()
        && m_judge.samples()->feedCount() < m_fitted.evaluationSource()->feedCount();
    // A rewritten model is as large as the float one, so only the final fit is kept.
    point = tryStrategy(
        manner.isFinalFit ? m_whole : m_fitted.withOwnCaches(), {point.name, point.recipe},
        widens ? m_judge.on(m_fitted.evaluationSource()) : m_judge, manner.speed, m_schedule.job());
    if (m_fitted.evaluatesOnCalibration() && point.figures.samples > 0)
        point.figures.sampling = Sampling::Calibration;
    else if (m_fitted.evaluationSource() != m_whole.evaluationSource())
        point.figures.sampling = Sampling::HeldOut;
    attempt.seconds = m_schedule.secondsSpent() - start;
}

const MeasuredRecipe& Attempts::run(const Strategy& strategy, const Manner& manner)
{
    for (Attempt& known : m_attempts) {
        if (known.point.recipe != strategy.recipe)
            continue;
        known.manner.isCandidate = known.manner.isCandidate || manner.isCandidate;
        if (manner.isOnAllHeldOut && m_judge.samples()
            && known.point.figures.samples < m_fitted.evaluationSource()->sampleCount()) {
            known.manner.speed = known.point.speed;
            known.manner.isOnAllHeldOut = true;
            measure(known);
        }
        return known.point;
    }
    Attempt attempt{{.recipe = strategy.recipe, .name = strategy.name}, manner};
    measure(attempt);
    m_attempts.push_back(std::move(attempt));
    // The export will do the answer's work again, on more samples.
    const Attempt& leader = attemptOf(*best().point);
    m_schedule.reserve(leader.manner.isFinalFit ? 0 : 1.5 * leader.seconds);
    if (m_onUpdate)
        m_onUpdate(summary());
    return m_attempts.back().point;
}

const MeasuredRecipe* Attempts::runIfPossible(const Strategy& strategy, const Manner& manner)
{
    const MeasuredRecipe* point = nullptr;
    unlessRefused([&] { point = &run(strategy, manner); });
    return point;
}

Attempts::Attempt& Attempts::attemptOf(const MeasuredRecipe& point)
{
    return *std::ranges::find(m_attempts, &point,
                              [](const Attempt& attempt) { return &attempt.point; });
}

void Attempts::ruleOut(const MeasuredRecipe& point)
{
    attemptOf(point).manner.isCandidate = false;
}

void Attempts::addUnmeasured(const Strategy& strategy, const Job& job)
{
    const Outcome outcome = evaluate(m_whole, strategy.recipe, {.size = true}, job);
    m_attempts.push_back({.point = {.recipe = strategy.recipe,
                                    .bytes = outcome.outputBytes,
                                    .name = strategy.name,
                                    .oldestRuntime = outcome.oldestRuntime},
                          .isSized = true});
}

Objective::Choice Attempts::best() const
{
    std::vector<const MeasuredRecipe*> points;
    for (const Attempt& attempt : m_attempts) {
        if (attempt.manner.isCandidate)
            points.push_back(&attempt.point);
    }
    return m_objective.choose(std::move(points));
}

void Attempts::confirmTheBest()
{
    m_schedule.reserve(0);
    while (true) {
        Attempt& leader = attemptOf(*best().point);
        if (leader.isSized)
            return;
        run({leader.point.name, leader.point.recipe}, {.isOnAllHeldOut = true});
        if (&leader.point != best().point)
            continue;
        m_schedule.expect(0);
        m_schedule.begin("Preparing " + leader.point.name,
                         leader.manner.isFinalFit ? 1 : runsToTry(leader.point.recipe));
        leader.point.bytes =
            evaluate(m_whole, leader.point.recipe, {.size = true}, m_schedule.job()).outputBytes;
        leader.isSized = true;
    }
}

Tuning Attempts::summary() const
{
    const Objective::Choice choice = best();
    Tuning tuning{.floatBytes = m_whole.model().bytesOnDisk(),
                  .check = choice.point->figures,
                  .reached = m_objective.isReachedBy(*choice.point)};
    for (const Attempt& attempt : m_attempts)
        tuning.points.push_back(attempt.point);
    std::ranges::stable_sort(tuning.points, {}, &MeasuredRecipe::bytes);
    tuning.answer = std::ranges::find(tuning.points, choice.point->recipe, &MeasuredRecipe::recipe)
        - tuning.points.begin();
    tuning.explanation = explanationOf(choice, tuning.floatBytes);
    if (const std::optional<std::string> doubt =
            tuning.check.samples > 0 ? whyUncertain(*choice.point) : std::nullopt)
        tuning.cautions.push_back(*doubt);
    return tuning;
}

} // namespace quantscope
