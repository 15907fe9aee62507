#include "engine/base/parallel.h"

#include <algorithm>

// A build of the kernels alone, on a GPU server, does without oneTBB where there is none.
#ifndef QUANTSCOPE_SINGLE_THREADED
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#endif

namespace quantscope {

void parallelChunks(std::size_t count, std::size_t step,
                    const std::function<void(std::size_t, std::size_t)>& task)
{
    parallelFor(divideRoundingUp(count, step),
                [&](std::size_t i) { task(i * step, std::min(count, (i + 1) * step)); });
}

#ifdef QUANTSCOPE_SINGLE_THREADED

void parallelFor(std::size_t count, const std::function<void(std::size_t)>& task,
                 std::size_t /*width*/)
{
    for (std::size_t i = 0; i < count; ++i)
        task(i);
}

std::size_t threadCount()
{
    return 1;
}

ThreadLimit::ThreadLimit(std::size_t /*threads*/) {}

#else

void parallelFor(std::size_t count, const std::function<void(std::size_t)>& task, std::size_t width)
{
    if (count <= 1 || width == 1 || threadCount() == 1) {
        for (std::size_t i = 0; i < count; ++i)
            task(i);
        return;
    }
    // Isolated, so that a thread waiting here picks up no outer task: it may hold a lock.
    const auto loop = [&] {
        tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, task); });
    };
    if (width == 0 || width >= threadCount())
        loop();
    else
        tbb::task_arena(static_cast<int>(width)).execute(loop);
}

std::size_t threadCount()
{
    return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
}

ThreadLimit::ThreadLimit(std::size_t threads)
    : m_control(std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                                      std::max<std::size_t>(threads, 1)))
{
}

#endif

} // namespace quantscope
