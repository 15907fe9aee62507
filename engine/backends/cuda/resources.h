#pragma once

// The CUDA runtime's errors and handles, as exceptions and owners.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

namespace quantscope::cuda {

/// Throws unless `status` is success. `action` completes "The GPU failed to ...".
void check(cudaError_t status, const char* action);

/// For where nothing may be thrown: the next `check()` on this thread throws instead.
void checkLater(cudaError_t status) noexcept;

struct Release {
    void operator()(cudaStream_t stream) const { checkLater(cudaStreamDestroy(stream)); }
};
struct FreeOnDevice {
    void operator()(std::byte* memory) const { checkLater(cudaFree(memory)); }
};
struct FreePinned {
    void operator()(std::byte* memory) const { checkLater(cudaFreeHost(memory)); }
};

using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Release>;
using DeviceMemory = std::unique_ptr<std::byte, FreeOnDevice>;
using PinnedMemory = std::unique_ptr<std::byte, FreePinned>;

[[nodiscard]] Stream makeStream();
[[nodiscard]] PinnedMemory allocatePinned(std::size_t bytes);

/// Null where the device has no room. The size is rounded up to whole packs of the widest type, so
/// that kernels can load and store the last pack whole.
[[nodiscard]] DeviceMemory tryAllocateOnDevice(std::size_t bytes);

} // namespace quantscope::cuda
