#include "engine/base/time_limit.h"

#include <algorithm>

namespace quantscope {

Deadline secondsAfter(Deadline start, double seconds)
{
    constexpr double longest = 1e9; // The clock counts nanoseconds in 64 bits.
    return start
        + std::chrono::duration_cast<Deadline::duration>(
               std::chrono::duration<double>(std::min(seconds, longest)));
}

double secondsSince(Deadline start)
{
    return std::chrono::duration<double>(Deadline::clock::now() - start).count();
}

TimeLimit::TimeLimit(const Job& outer, std::optional<Deadline> deadline)
    : m_onCancel(outer.stop, [this] { m_stop.request_stop(); })
    , m_job{outer.onProgress, m_stop.get_token()}
    , m_deadline(deadline.value_or(Deadline()))
{
    if (deadline)
        m_watcher = std::jthread([this](const std::stop_token& closing) { watch(closing); });
}

void TimeLimit::moveTo(Deadline deadline)
{
    const std::scoped_lock lock(m_mutex);
    m_deadline = deadline;
    m_moved.notify_one();
}

void TimeLimit::watch(const std::stop_token& closing)
{
    std::unique_lock lock(m_mutex);
    while (!closing.stop_requested()) {
        const Deadline deadline = m_deadline;
        if (Deadline::clock::now() >= deadline) {
            m_stop.request_stop();
            return;
        }
        m_moved.wait_until(lock, closing, deadline, [&] { return m_deadline != deadline; });
    }
}

bool completes(const std::function<void()>& work)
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

} // namespace quantscope
