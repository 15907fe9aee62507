#pragma once

#include "engine/base/error.h"

#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace quantscope {

struct Progress {
    std::string stage;
    std::size_t done = 0;
    std::size_t total = 0; ///< 0 where the amount of work is unknown.
    std::optional<double>
        secondsLeft; ///< Of the whole job. Only searches and diagnoses estimate it.
};

/// What a long call needs from its caller: somewhere to report to, and a way to be stopped.
struct Job {
    /// Called from any thread, but from one at a time. May be empty.
    std::function<void(const Progress&)> onProgress;
    std::stop_token stop;

    void throwIfCancelled() const
    {
        if (stop.stop_requested())
            throw Error(Error::Kind::Cancelled, "Cancelled.");
    }

    /// Every report is also a point of cancellation.
    void report(const std::string& stage, std::size_t done = 0, std::size_t total = 0) const
    {
        throwIfCancelled();
        if (onProgress)
            onProgress({stage, done, total});
    }
};

/// For the steps inside a stage that reports for itself.
[[nodiscard]] inline Job quietly(const Job& job)
{
    return {{}, job.stop};
}

} // namespace quantscope
