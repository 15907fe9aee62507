#include "engine/runtime/abandonable.h"

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>

namespace quantscope {
namespace {

struct WorkUnderWay {
    std::mutex mutex;
    std::condition_variable_any ended;
    bool hasEnded = false;
    bool isAbandoned = false;
    std::exception_ptr fault;
};

std::atomic<int> abandonedWorks = 0;

void exitPastAbandonedWork(int status, void* /*unused*/)
{
    if (abandonedWorks == 0)
        return;
    std::cout.flush();
    static_cast<void>(std::fflush(nullptr));
    std::_Exit(status);
}

} // namespace

void runOrAbandon(std::function<void()> work, const Job& job)
{
    job.throwIfCancelled();
    if (!job.stop.stop_possible()) {
        work();
        return;
    }
    const auto state = std::make_shared<WorkUnderWay>();
    std::thread thread([state, work = std::move(work)]() mutable {
        try {
            work();
        } catch (...) {
            state->fault = std::current_exception();
        }
        work = nullptr;
        const std::scoped_lock lock(state->mutex);
        state->hasEnded = true;
        if (state->isAbandoned) {
            state->fault = nullptr;
            --abandonedWorks;
        }
        state->ended.notify_all();
    });
    std::unique_lock lock(state->mutex);
    state->isAbandoned = !state->ended.wait(lock, job.stop, [&] { return state->hasEnded; });
    if (state->isAbandoned) {
        ++abandonedWorks;
        // Handlers run last to first, so this one must follow the statics that the work has made.
        ::on_exit(exitPastAbandonedWork, nullptr);
        thread.detach();
    } else {
        lock.unlock();
        thread.join();
    }
    job.throwIfCancelled();
    if (state->fault)
        std::rethrow_exception(state->fault);
}

} // namespace quantscope
