#include "engine/backends/cuda/resources.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"

#include <algorithm>
#include <utility>

namespace quantscope::cuda {
namespace {

constexpr std::size_t widestPack = 16;

thread_local cudaError_t deferred = cudaSuccess;

/// The runtime also keeps each failure, and would give it to the next caller who asks.
cudaError_t takeLastError()
{
    return cudaGetLastError();
}

} // namespace

void check(cudaError_t status, const char* action)
{
    if (const cudaError_t earlier = std::exchange(deferred, cudaSuccess);
        status == cudaSuccess && earlier != cudaSuccess) {
        status = earlier;
        action = "finish earlier work";
    }
    if (status == cudaSuccess)
        return;
    takeLastError();
    throw failure("The GPU failed to ", action, ": ", cudaGetErrorString(status), '.');
}

void checkLater(cudaError_t status) noexcept
{
    deferred = deferred == cudaSuccess ? status : deferred;
}

Stream makeStream()
{
    cudaStream_t stream = nullptr;
    const cudaError_t status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    Stream owner(stream);
    check(status, "start");
    return owner;
}

PinnedMemory allocatePinned(std::size_t bytes)
{
    void* memory = nullptr;
    const cudaError_t status = cudaMallocHost(&memory, bytes);
    PinnedMemory owner(static_cast<std::byte*>(memory));
    check(status, "pin host memory");
    return owner;
}

DeviceMemory tryAllocateOnDevice(std::size_t bytes)
{
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(
        &memory, std::max<std::size_t>(divideRoundingUp(bytes, widestPack), 1) * widestPack);
    if (status == cudaErrorMemoryAllocation) {
        takeLastError();
        return nullptr;
    }
    DeviceMemory owner(static_cast<std::byte*>(memory));
    check(status, "allocate memory");
    return owner;
}

} // namespace quantscope::cuda
