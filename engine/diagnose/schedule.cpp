#include "engine/diagnose/schedule.h"
#include "engine/workspace/budget.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

void Schedule::endUnpaced()
{
    if (m_done > 0 && m_secondsAtStep > 0)
        m_present = m_done * (secondsSpent() - m_secondsAtStep) / m_secondsAtStep;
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
    const double spent = secondsSpent();
    if (std::exchange(m_innerStage, inner.stage) != inner.stage)
        m_secondsAtInnerStage = spent;
    const double inStep = spent - m_secondsAtStep;
    const double inStage = spent - m_secondsAtInnerStage;
    const double perRun = std::max(m_done > 0 ? m_secondsAtStep / m_done : inStep,
                                   spent / std::max(m_done + m_present, 1.0));
    // A step that overruns is taken to need a third as long again. But a stage that has taken most
    // of the step so far, and counts its own work, knows better.
    double ofStep = std::max((perRun * m_present) - inStep, inStep / 3);
    if (inner.stage != m_stage && inStage > inStep / 2 && inStage > 2 * perRun && inner.done > 0
        && inner.done < inner.total)
        ofStep = inStage * static_cast<double>(inner.total - inner.done)
            / static_cast<double>(inner.done);
    const double left = ofStep + (perRun * m_expected);
    m_outer.onProgress({m_stage.empty() ? inner.stage : m_stage, inner.done, inner.total,
                        std::clamp(m_budget.value_or(HUGE_VAL) - secondsSpent(), 0.0, left)});
}

} // namespace quantscope
