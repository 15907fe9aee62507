#include "engine/tune/search.h"

#include "engine/workspace/budget.h"
#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Each run corrects the prediction, so two or three mostly do. More would only find lucky ones.
constexpr int mostRuns = 10;

/// For the estimate of the time left, as measured on the arena.
constexpr double runsOfSensitivity = 6;
constexpr double runsToFinish = 2;

/// GPTQ halves the weights' noise at best, which is not worth its minutes unless that much of the
/// whole is theirs, and the noise is loud enough to change answers.
constexpr double leastShareToFit = 1.0 / 3;
constexpr double mostDbToFit = 35;
/// People rank GGUF files of one size by their KL divergence, down to 0.002.
constexpr double mostDbToFitGguf = 44;

std::string describeRun(const MeasuredRecipe& point)
{
    const std::string& headline = point.figures.task.headline;
    return concat(
        toString(sqnrOf(point.figures)), headline.empty() ? "" : concat(" (", headline, ')'),
        point.speed ? concat(" at ", formatFixed(*point.speed, 2), " times float's speed") : "",
        " and ", formatBytes(point.bytes));
}

} // namespace

Search::Search(const Workspace& workspace, const Recipe& start, const SearchRequest& request,
               bool hasEvidence, const Job& job, const std::function<void(const Tuning&)>& onUpdate)
    : m_workspace(workspace)
    , m_request(request)
    , m_hasEvidence(hasEvidence)
    , m_job(job)
    , m_objective(request, start.target)
    , m_schedule(job, request.budgetSeconds)
    , m_approaches(approachesFor(hasEvidence ? workspace : workspace.withMissingData({}), start,
                                 request, hasEvidence ? Reach::Whole : Reach::Safe))
    , m_attempts(workspace, m_objective, m_schedule, onUpdate)
{
}

NamedRecipe Search::named(const Recipe& recipe) const
{
    return {nameOf(recipe, m_workspace.model().layers()), recipe};
}

/// Stored weights are float's own once they are loaded, whatever a timing says.
const Attempts::Attempt& Search::runPlainly(const Recipe& recipe)
{
    const bool isStored = traitsOf(recipe.form).expandsAtLoad;
    return m_attempts.run(named(recipe),
                          {.isTimed = !isStored, .judge = [this](const MeasuredRecipe& point) {
                               return m_objective.standingOf(point, point.speed.value_or(1));
                           }});
}

void Search::requireFiniteFloat(const MeasuredRecipe& first) const
{
    if (sqnrOf(first.figures).status == Sqnr::Status::NonFinite
        && sqnrOf(m_attempts.fitted().evaluator().measureBaseline(m_schedule.job())).status
            == Sqnr::Status::NonFinite)
        throw badInput("The float model's outputs hold NaN or infinity on this data, so there is "
                       "no error to measure.");
}

bool Search::runNextProposal(Allocator& allocator)
{
    m_schedule.begin("Allocating", m_hasProposed ? 1 : runsToAllocate());
    const std::optional<Allocator::Proposal> next =
        allocator.next(m_objective.rankOf(m_attempts.best().standing), m_schedule.job());
    if (!next)
        return false;
    const Allocator::Proposal& proposal = *next;
    m_hasProposed = true;
    Recipe fitted = proposal.named.recipe;
    fitted.recover.gptq = true;
    // A GGUF file's size is known exactly, so a run without GPTQ would change no choice. It is
    // made only where time may run out.
    if (m_workspace.model().gguf() && m_objective.wantsBestOfSize() && !m_request.budgetSeconds
        && wantsFitting(fitted, proposal.expected) && tryFitting(fitted, proposal.expected.speed))
        return false;
    m_schedule.expect(runsToTry(proposal.named.recipe) + runsToFinish
                      + (wantsFitting(fitted, proposal.expected) ? runsToTry(fitted) : 0));
    const std::optional<std::string> refusal = unlessRefused([&] {
        const Attempts::Attempt& attempt =
            m_attempts.run(proposal.named,
                           {.isTimed = !traitsOf(proposal.named.recipe.form).expandsAtLoad,
                            .judge = [&allocator, proposal](const MeasuredRecipe& point) {
                                return allocator.learn(proposal, point);
                            }});
        const TaskKind task = attempt.point.figures.task.kind;
        m_attempts.note(
            concat("For ", proposal.named.name, ", it predicted ",
                   describe(proposal.expected, task, proposal.named.recipe.destination()),
                   ". The run gave ", describeRun(attempt.point),
                   attempt.standing.marginDb < 0 ? ", which is not surely accurate enough." : "."));
    });
    if (refusal)
        allocator.drop(proposal, *refusal);
    return true;
}

double Search::runsOfHardest() const
{
    double runs = 0;
    for (const Approach& approach : m_approaches)
        runs = std::max(runs, runsToTry(approach.base));
    return runs;
}

/// A rewritten model is made, and its sensitivity is measured anew.
double Search::runsToAllocate() const
{
    return (2 * runsOfHardest()) - 1;
}

bool Search::wantsFitting(const Recipe& recipe, const Standing& standing) const
{
    const bool wantsMore =
        standing.accuracyDb < (m_workspace.model().gguf() ? mostDbToFitGguf : mostDbToFit)
        && (standing.marginDb < 0 || m_objective.hasGoalFor(Figure::Size)
            || !traitsOf(recipe.form).expandsAtLoad);
    return wantsMore && !m_hasFitted && !m_request.pins.recovery
        && !m_workspace.evaluator().isStream() && m_objective.fits(standing);
}

bool Search::tryFitting(const Recipe& recipe, double speed)
{
    const auto judge = [this, speed](const MeasuredRecipe& point) {
        return m_objective.standingOf(point, speed);
    };
    m_schedule.expect(runsToTry(recipe) + runsToFinish);
    m_hasFitted = true;
    return !unlessRefused([&] {
        const Attempts::Attempt& attempt =
            m_attempts.run(named(recipe), {.isFinalFit = true, .judge = judge});
        m_attempts.note(concat("Fitting the codes by GPTQ gave ", describeRun(attempt.point), '.'));
    });
}

/// No prediction sees what fitted codes gain, so GPTQ is tried once, on the best recipe.
void Search::fitTheBest()
{
    const Attempts::Attempt& best = m_attempts.best();
    const Standing standing = best.standing;
    Recipe recipe = best.point.recipe;
    m_schedule.expect(runsToFinish);
    if (!wantsFitting(recipe, standing))
        return;
    const Workspace& fitted = m_attempts.fitted();
    double share = 0;
    for (const QuantizerHarm& harm :
         fitted.predict(fitted.plan(recipe, quietly(m_schedule.job())), m_schedule.job())
             .quantizers)
        share += harm.kind == QuantizerKind::Weights ? harm.share : 0;
    // A rewrite lowers the activations' noise, which the plain model's prediction does not show.
    if (share < leastShareToFit && !recipe.recover.any())
        return;
    recipe.recover.gptq = true;
    tryFitting(recipe, standing.speed);
}

void Search::allocate()
{
    // The hardest approach is allocated and run, and about every third search fits codes.
    m_schedule.expect(2 + runsOfSensitivity + runsToAllocate() + runsOfHardest() + runsToFinish
                      + (m_request.pins.recovery ? 0 : runsToTry({.recover = {.gptq = true}}) / 3));
    m_attempts.holdSamplesOut();
    requireFiniteFloat(runPlainly(m_approaches.front().base).point);
    m_schedule.begin("Measuring the sensitivity", runsOfSensitivity);
    if (const auto refusal = unlessRefused([this] {
            m_allocator.emplace(m_attempts.fitted(), m_approaches, m_objective, Reach::Whole,
                                m_schedule.job());
        }))
        m_attempts.explain("Harm could not be predicted. " + *refusal);
    m_schedule.endUnpaced();
    if (m_allocator && m_workspace.model().gguf()) {
        for (const Skipped& gap : m_workspace.sensitivity(m_schedule.job()).notPredicted)
            m_attempts.explain(concat(
                "Harm comes from trials in llama.cpp, and GPTQ is left out: ", gap.reason, '.'));
    }
    int runs = 0;
    const auto propose = [&] {
        const bool hasRun = m_allocator && runs < mostRuns && runNextProposal(*m_allocator);
        runs += hasRun ? 1 : 0;
        return hasRun;
    };
    while (propose()) {}
    if (m_allocator)
        fitTheBest();
    while (m_attempts.confirmTheBest()) {
        while (m_attempts.best().standing.marginDb < 0 && propose()) {}
    }
    for (const std::string& sentence :
         m_allocator ? m_allocator->passedOver() : std::vector<std::string>())
        m_attempts.explain(sentence);
}

Tuning Search::run()
{
    const bool isComplete = completes([this] {
        if (m_hasEvidence) {
            allocate();
        } else if (!whyNotTimedUnasked(m_workspace.model())) {
            m_schedule.expect(static_cast<double>(m_approaches.size()));
            for (const Approach& approach : m_approaches)
                unlessRefused([&] { runPlainly(approach.base); });
        }
    });
    if (m_attempts.isEmpty() && !isComplete && !m_job.stop.stop_requested())
        throw budgetTooShort();
    if (m_attempts.isEmpty())
        m_attempts.addUnmeasured(named(m_approaches.front().base), m_job);
    Tuning result = m_attempts.summary();
    result.isCutShort = !isComplete;
    return result;
}

} // namespace quantscope
