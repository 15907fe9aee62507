#include "tests/cuda/emulated_grid.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace quantscope::emulation {

Place place;

namespace {

namespace context = boost::context;

constexpr unsigned lanes = 32;
constexpr unsigned maxThreads = 1024;
constexpr std::size_t stackBytes = std::size_t{128} << 10U;

enum class State { AtBarrier, AtShuffle, Done };

struct Thread {
    context::fiber own;
    context::fiber scheduler;
    State state = State::Done;
    std::uint64_t offered = 0;
};

const std::function<void()>* body = nullptr;
std::array<std::uint64_t, lanes> shared;

/// Never destroyed: that would unwind the stacks, which AddressSanitizer cannot follow.
std::array<Thread, maxThreads>& allThreads()
{
    static auto* threads = new std::array<Thread, maxThreads>;
    return *threads;
}

void pause(State state)
{
    Thread& self = allThreads()[place.thread];
    self.state = state;
    self.scheduler = std::move(self.scheduler).resume();
}

void resume(unsigned index)
{
    Thread& thread = allThreads()[index];
    if (!thread.own) {
        thread.own =
            context::fiber(std::allocator_arg, context::protected_fixedsize_stack(stackBytes),
                           [&thread](context::fiber&& scheduler) -> context::fiber {
                               thread.scheduler = std::move(scheduler);
                               while (true) {
                                   (*body)();
                                   pause(State::Done);
                               }
                           });
    }
    place.thread = index;
    thread.own = std::move(thread.own).resume();
}

/// The one state that all of `threads` are in.
State commonState(std::span<const Thread> threads, const char* fault)
{
    if (std::ranges::count(threads, threads.front().state, &Thread::state) != std::ssize(threads))
        abortWith(fault);
    return threads.front().state;
}

void runWarp(unsigned first, bool backwards)
{
    const std::span<const Thread> warp = std::span(allThreads()).subspan(first, lanes);
    while (true) {
        for (unsigned lane = 0; lane < lanes; ++lane)
            resume(first + (backwards ? lanes - 1 - lane : lane));
        if (commonState(warp, "the lanes of a warp do not all reach a shuffle or barrier")
            != State::AtShuffle)
            return;
        std::ranges::transform(warp, shared.begin(), &Thread::offered);
    }
}

} // namespace

void abortWith(const char* fault)
{
    std::fprintf(stderr, "Emulated GPU: %s.\n", fault);
    std::abort();
}

void runGrid(unsigned blocks, unsigned threads, const std::function<void()>& kernel, bool backwards)
{
    if (blocks == 0 || threads == 0 || threads > maxThreads || threads % lanes != 0)
        abortWith("a kernel was launched with a grid that is empty or not of whole warps");
    body = &kernel;
    for (unsigned block = 0; block < blocks; ++block) {
        place = {0, threads, backwards ? blocks - 1 - block : block, blocks};
        do {
            for (unsigned first = 0; first < threads; first += lanes)
                runWarp(backwards ? threads - lanes - first : first, backwards);
        } while (commonState(std::span(allThreads()).first(threads),
                             "the warps of a block do not all reach a barrier")
                 != State::Done);
    }
}

void waitAtBarrier()
{
    pause(State::AtBarrier);
}

const std::array<std::uint64_t, lanes>& shareInWarp(unsigned mask, std::uint64_t value)
{
    if (mask != 0xffffffffU)
        abortWith("only shuffles of a whole warp are emulated");
    allThreads()[place.thread].offered = value;
    pause(State::AtShuffle);
    return shared;
}

} // namespace quantscope::emulation
