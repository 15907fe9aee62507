#pragma once

#include "engine/base/job.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace quantscope {

using Deadline = std::chrono::steady_clock::time_point;

/// Returns the time that lies `seconds` after `start`.
[[nodiscard]] Deadline secondsAfter(Deadline start, double seconds);
[[nodiscard]] double secondsSince(Deadline start);

/// A job that is stopped at a deadline, or when the job that it is a part of is.
class TimeLimit {
public:
    TimeLimit(const Job& outer, std::optional<Deadline> deadline);

    [[nodiscard]] const Job& job() const { return m_job; }

    /// Has no effect on a limit that was made without a deadline, or once the job is stopped.
    void moveTo(Deadline deadline);

private:
    void watch(const std::stop_token& closing);

    std::stop_source m_stop;
    std::stop_callback<std::function<void()>> m_onCancel;
    Job m_job;

    std::mutex m_mutex;
    std::condition_variable_any m_moved;
    Deadline m_deadline;
    std::jthread m_watcher; ///< It comes last, so that it ends before what it uses.
};

/// Runs `work`, and returns whether that has ended by itself, and not by being stopped.
[[nodiscard]] bool completes(const std::function<void()>& work);

} // namespace quantscope
