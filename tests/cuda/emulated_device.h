#pragma once

// A GPU for tests. It is strict where a real one is forgiving:
// - Queued work runs only when it is waited for, so a result that is read early is wrong.
// - New memory holds junk, and under AddressSanitizer the host cannot touch the device's.
// - Copies must be between device and pinned memory, or they would not be asynchronous.
// - A computed NaN is CUDA's, and not x86's: see host/device_arithmetic.h.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

namespace quantscope::emulation {

struct Device {
    // Settings.
    int driverVersion = CUDART_VERSION;
    int count = 1;
    int capability = 90;
    std::size_t capacity = std::size_t{1} << 30U;
    bool backwards = false;                 ///< The order of blocks and threads.
    std::optional<std::size_t> failingCall; ///< The call of this number returns an error.
    bool corruptsResults = false;

    // Observations.
    std::size_t calls = 0;
    std::size_t kernels = 0;
    std::size_t uploadedBytes = 0;
    std::size_t overlaps = 0; ///< Uploads queued while another stream had work.
    std::size_t bytesInUse = 0;
    std::size_t peakBytes = 0;
    std::size_t handles = 0; ///< Allocations and streams that are yet to be released.
    std::map<std::uintptr_t, std::set<unsigned>> blockSizes; ///< Of each kernel that has started.
};

extern Device device;

cudaError_t queueKernel(cudaStream_t stream, unsigned blocks, unsigned threads,
                        std::function<void()> kernel);

} // namespace quantscope::emulation
