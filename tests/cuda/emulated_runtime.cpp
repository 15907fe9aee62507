#include "tests/cuda/emulated_device.h"
#include "tests/cuda/emulated_grid.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

struct CUstream_st { // NOLINT(readability-identifier-naming,misc-use-internal-linkage)
    std::vector<std::function<void()>> queued;
};

namespace quantscope::emulation {

Device device;

namespace {

constexpr std::align_val_t alignment{256};

using Allocations = std::map<const std::byte*, std::size_t>;

struct Runtime {
    Allocations onDevice;
    Allocations pinned;
    std::set<cudaStream_t> streams;
};

Runtime& runtime()
{
    static Runtime instance;
    return instance;
}

/// Counts a call, and says how it is to end.
cudaError_t call()
{
    return device.calls++ == device.failingCall ? cudaErrorLaunchFailure : cudaSuccess;
}

void requireInside(const Allocations& allocations, const void* memory, std::size_t bytes,
                   const char* fault)
{
    const auto* start = static_cast<const std::byte*>(memory);
    auto found = allocations.upper_bound(start);
    if (found == allocations.begin())
        abortWith(fault);
    --found;
    if (start + bytes > found->first + found->second)
        abortWith(fault);
}

void runQueued(cudaStream_t stream)
{
    if (stream->queued.empty())
        return;
    for (const auto& [memory, bytes] : runtime().onDevice)
        ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    for (const std::function<void()>& step : std::exchange(stream->queued, {}))
        step();
    for (const auto& [memory, bytes] : runtime().onDevice)
        ASAN_POISON_MEMORY_REGION(memory, bytes);
}

void* allocate(Allocations& allocations, std::size_t bytes)
{
    auto* memory = static_cast<std::byte*>(::operator new(bytes, alignment));
    std::memset(memory, 0xff, bytes);
    allocations.emplace(memory, bytes);
    ++device.handles;
    return memory;
}

/// Returns its size. Freeing waits for the whole device, as it does in CUDA.
std::size_t release(Allocations& allocations, void* memory)
{
    std::ranges::for_each(runtime().streams, runQueued);
    const auto found = allocations.extract(static_cast<const std::byte*>(memory));
    if (!found)
        abortWith("memory was freed twice, or by the wrong function");
    ::operator delete(memory, alignment);
    --device.handles;
    return found.mapped();
}

cudaError_t queue(cudaStream_t stream, std::function<void()> step)
{
    const cudaError_t status = call();
    if (status == cudaSuccess)
        stream->queued.push_back(std::move(step));
    return status;
}

} // namespace

cudaError_t queueKernel(cudaStream_t stream, unsigned blocks, unsigned threads,
                        std::function<void()> kernel)
{
    ++device.kernels;
    return queue(stream, [=, kernel = std::move(kernel)] {
        runGrid(blocks, threads, kernel, device.backwards);
    });
}

} // namespace quantscope::emulation

using namespace quantscope::emulation;

const char* cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorMemoryAllocation ? "out of memory" : "unspecified launch failure";
}

cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version)
{
    *version = device.driverVersion;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count)
{
    if (device.driverVersion < CUDART_VERSION)
        return cudaErrorInsufficientDriver;
    *count = device.count;
    return device.count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/)
{
    *properties = {"emulator", device.capability / 10, device.capability % 10};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/)
{
    *value = 1; // So few that threads have to stride.
    return call();
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total)
{
    *free = device.capacity - device.bytesInUse;
    *total = device.capacity;
    return call();
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes)
{
    if (const cudaError_t status = call(); status != cudaSuccess)
        return status;
    if (device.bytesInUse + bytes > device.capacity)
        return cudaErrorMemoryAllocation;
    *memory = allocate(runtime().onDevice, bytes);
    ASAN_POISON_MEMORY_REGION(*memory, bytes);
    device.bytesInUse += bytes;
    device.peakBytes = std::max(device.peakBytes, device.bytesInUse);
    return cudaSuccess;
}

cudaError_t cudaFree(void* memory)
{
    device.bytesInUse -= release(runtime().onDevice, memory);
    return call();
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes)
{
    const cudaError_t status = call();
    if (status == cudaSuccess)
        *memory = allocate(runtime().pinned, bytes);
    return status;
}

cudaError_t cudaFreeHost(void* memory)
{
    release(runtime().pinned, memory);
    return call();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/)
{
    const cudaError_t status = call();
    if (status == cudaSuccess) {
        *stream = *runtime().streams.insert(new CUstream_st).first;
        ++device.handles;
    }
    return status;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    runQueued(stream);
    runtime().streams.erase(stream);
    delete stream;
    --device.handles;
    return call();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    runQueued(stream);
    return call();
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream)
{
    requireInside(runtime().onDevice, memory, bytes,
                  "cudaMemsetAsync reaches outside device memory");
    return queue(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const bool isUpload = kind == cudaMemcpyHostToDevice;
    requireInside(runtime().onDevice, isUpload ? to : from, bytes,
                  "a copy reaches outside device memory");
    requireInside(runtime().pinned, isUpload ? from : to, bytes,
                  "a copy reaches outside pinned memory");
    if (isUpload) {
        device.uploadedBytes += bytes;
        device.overlaps += std::ranges::count_if(runtime().streams, [&](cudaStream_t other) {
            return other != stream && !other->queued.empty();
        });
    }
    return queue(stream, [=] {
        std::memcpy(to, from, bytes);
        if (!isUpload && device.corruptsResults && bytes > 1000)
            static_cast<std::byte*>(to)[bytes / 2] ^= std::byte{1};
    });
}
