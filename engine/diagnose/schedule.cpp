#include "engine/diagnose/schedule.h"
#include "engine/workspace/budget.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

Schedule::Schedule(const Job& job, std::optional<double> budgetSeconds)
    : m_outer(job)
    , m_budget(budgetSeconds)
    , m_limit(job,
              budgetSeconds
                  ? std::optional(secondsAfter(m_start, *budgetSeconds + graceOf(*budgetSeconds)))
                  : std::nullopt)
    , m_job{[this](const Progress& inner) { report(inner); }, m_limit.job().stop}
{
}

void Schedule::begin(std::string stage, double runs)
{
    m_done += m_present;
    m_present = runs;
    m_expected = std::max(m_expected - runs, 0.0);
    m_secondsAtStep = secondsSpent();
    m_stage = std::move(stage);
    m_job.report({});
}

void Schedule::reserve(double seconds)
{
    if (m_budget)
        m_limit.moveTo(secondsAfter(m_start, *m_budget - seconds));
}

void Schedule::report(const Progress& inner)
{
    if (!m_outer.onProgress)
        return;
    const double inStep = secondsSpent() - m_secondsAtStep;
    const double perRun = m_done > 0 ? m_secondsAtStep / m_done : inStep;
    // A step that overruns is taken to need a quarter as long again.
    const double left = std::max((perRun * m_present) - inStep, inStep / 4) + (perRun * m_expected);
    m_outer.onProgress({m_stage.empty() ? inner.stage : m_stage, inner.done, inner.total,
                        std::clamp(m_budget.value_or(HUGE_VAL) - secondsSpent(), 0.0, left)});
}

} // namespace quantscope
