#pragma once

#include "engine/base/job.h"

#include <chrono>
#include <mutex>

namespace quantscope {

/// For a mutex that another job may hold for minutes.
[[nodiscard]] inline std::unique_lock<std::timed_mutex> lockUnlessCancelled(std::timed_mutex& mutex,
                                                                            const Job& job)
{
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(20)))
        job.throwIfCancelled();
    return lock;
}

} // namespace quantscope
