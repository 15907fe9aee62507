#include "engine/workspace/budget.h"

#include "engine/measure/evaluator.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Calibration takes as long as about three runs of the float model over the data. It is done with
/// and without the held-out samples, and each export is then measured. That leaves half the time.
constexpr double passesInBudget = 20;

/// A run over the data may always take this long, which is less than the program needs to start.
constexpr double leastSecondsPerPass = 0.02;

/// One feed is needed to fit to, and one to judge by.
constexpr std::size_t fewestFeedsInBudget = 2;

struct Allowance {
    std::size_t samples = 0;
    double seconds = 0; ///< Of one run over them.
};

Allowance allowanceFor(const SampleSource& source, const Session& session, double secondsPerPass,
                       const Job& job)
{
    // The first run also allocates the session's memory, so the quickest of a few counts.
    constexpr std::size_t timedFeeds = 3;
    const SampleSource::Reader next = source.read();
    double perFeed = HUGE_VAL;
    std::size_t batch = 1;
    for (std::size_t i = 0; i < std::min(timedFeeds, source.feedCount()); ++i) {
        const Deadline start = Deadline::clock::now();
        const Feed feed = next();
        static_cast<void>(session->timeRun(feed.inputs, job));
        perFeed = std::min(perFeed, secondsSince(start));
        batch = std::max(batch, feed.samples);
    }
    const double feeds = std::min(std::max<double>(secondsPerPass / perFeed, fewestFeedsInBudget),
                                  static_cast<double>(source.feedCount()));
    return {.samples = std::min(static_cast<std::size_t>(feeds) * batch, source.sampleCount()),
            .seconds = feeds * perFeed};
}

} // namespace

double graceOf(double budgetSeconds)
{
    // A small model needs a second or two on a busy machine, however short the budget is.
    return std::max(2.0, budgetSeconds / 10);
}

Error budgetTooShort()
{
    return badInput("The budget ran out before there was any result. Give a longer budget, or "
                    "fewer samples.");
}

void Budget::insistOn(const Job& job, const std::function<void(const Job&)>& work) const
{
    const TimeLimit limit(
        job,
        m_seconds ? std::optional(secondsAfter(m_start, *m_seconds + graceOf(*m_seconds)))
                  : std::nullopt);
    if (completes([&] { work(limit.job()); }))
        return;
    job.throwIfCancelled();
    throw budgetTooShort();
}

Workspace Budget::fitted(const Workspace& workspace, const Job& job)
{
    if (!m_seconds || !workspace.canEvaluate())
        return workspace;
    const Session session = workspace.evaluator().referenceSession(job);
    const double seconds = std::max(*m_seconds / passesInBudget, leastSecondsPerPass);
    const Allowance calibration =
        allowanceFor(*workspace.calibrationSource(), session, seconds, job);
    const Allowance evaluation = workspace.evaluationSource() == workspace.calibrationSource()
        ? calibration
        : allowanceFor(*workspace.evaluationSource(), session, seconds, job);
    m_secondsPerPass = std::max(calibration.seconds, evaluation.seconds);
    return workspace.withFewerSamples(calibration.samples, evaluation.samples, job);
}

std::optional<double> Budget::secondsLeft(double passesToSpare) const
{
    if (!m_seconds)
        return std::nullopt;
    return std::max(*m_seconds - secondsSince(m_start) - (passesToSpare * m_secondsPerPass), 0.0);
}

std::optional<Deadline> Budget::deadline() const
{
    return m_seconds ? std::optional(secondsAfter(m_start, *m_seconds)) : std::nullopt;
}

} // namespace quantscope
