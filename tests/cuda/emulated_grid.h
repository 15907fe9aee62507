#pragma once

// Runs every thread of a CUDA grid on the host, each on a stack of its own.

#include <array>
#include <cstdint>
#include <functional>

namespace quantscope::emulation {

/// Of the thread that is running.
struct Place {
    unsigned thread = 0;
    unsigned threads = 0;
    unsigned block = 0;
    unsigned blocks = 0;
};
extern Place place;

/// Each warp runs as far ahead as barriers let it, and each lane as far as shuffles do, first to
/// last or `backwards`. In one order or the other, a missing barrier changes the result.
/// A barrier or shuffle that not all of its threads reach ends the process.
void runGrid(unsigned blocks, unsigned threads, const std::function<void()>& kernel,
             bool backwards);

void waitAtBarrier();

/// Returns what each lane of the warp gave.
const std::array<std::uint64_t, 32>& shareInWarp(unsigned mask, std::uint64_t value);

/// For misuse that a GPU would not be sure to report.
[[noreturn]] void abortWith(const char* fault);

} // namespace quantscope::emulation
