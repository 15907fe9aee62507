#include "engine/diagnose/schedule.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

Schedule::Schedule(const Job& job, std::optional<double> budgetSeconds)
    : m_outer(job)
    , m_budget(budgetSeconds)
    , m_onCancel(job.stop, [this] { m_stop.request_stop(); })
    , m_job{[this](const Progress& inner) { report(inner); }, m_stop.get_token()}
{
    if (m_budget)
        m_watcher = std::jthread([this](const std::stop_token& closing) { watch(closing); });
}

double Schedule::secondsSpent() const
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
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
    const std::scoped_lock lock(m_mutex);
    m_reserved = seconds;
    m_changed.notify_one();
}

bool Schedule::completes(const std::function<void()>& work)
{
    try {
        work();
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Cancelled)
            throw;
        return false;
    }
    return true;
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

void Schedule::watch(const std::stop_token& closing)
{
    constexpr double longestWait = 3600;
    std::unique_lock lock(m_mutex);
    while (!closing.stop_requested()) {
        const double reserved = m_reserved;
        const double left = m_budget.value_or(0) - reserved - secondsSpent();
        if (left <= 0) {
            m_stop.request_stop();
            return;
        }
        m_changed.wait_for(lock, closing,
                           std::chrono::duration<double>(std::min(left, longestWait)),
                           [&] { return m_reserved != reserved; });
    }
}

} // namespace quantscope
