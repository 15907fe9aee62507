#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace quantscope {

/// Calls `task(0)` to `task(count - 1)` on the shared worker threads and waits for them.
/// At most `width` run at once, where that is not 0. An exception from a task is rethrown.
void parallelFor(std::size_t count, const std::function<void(std::size_t)>& task,
                 std::size_t width = 0);

/// Cuts [0, count) into pieces of `step` and calls `task(begin, end)` for each. The cuts do not
/// depend on the number of threads.
void parallelChunks(std::size_t count, std::size_t step,
                    const std::function<void(std::size_t, std::size_t)>& task);

[[nodiscard]] std::size_t threadCount();

/// Limits the whole process's engine work to `threads` for as long as it lives.
class ThreadLimit {
public:
    explicit ThreadLimit(std::size_t threads);

private:
    std::shared_ptr<void> m_control;
};

[[nodiscard]] constexpr std::size_t divideRoundingUp(std::size_t count, std::size_t step)
{
    return (count / step) + (count % step == 0 ? 0 : 1);
}

} // namespace quantscope
