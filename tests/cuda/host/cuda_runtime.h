#pragma once

// What nvcc gives device code, in terms of emulated_grid.h.

#include "cuda_runtime_api.h"
#include "tests/cuda/emulated_device.h"
#include "tests/cuda/emulated_grid.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): the names are CUDA's.

#define __global__
#define __device__
#define __launch_bounds__(threads)
// Blocks run one after another. As on a GPU, each finds what an earlier one left behind.
#define __shared__ static

struct dim3 {
    unsigned x;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

#define threadIdx (dim3{quantscope::emulation::place.thread})
#define blockIdx (dim3{quantscope::emulation::place.block})
#define blockDim (dim3{quantscope::emulation::place.threads})
#define gridDim (dim3{quantscope::emulation::place.blocks})

inline void __syncthreads()
{
    quantscope::emulation::waitAtBarrier();
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane)
{
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    std::memcpy(&value, &quantscope::emulation::shareInWarp(mask, bits).at(lane), sizeof(T));
    return value;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int distance)
{
    return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ distance);
}

inline int __all_sync(unsigned mask, int predicate)
{
    return std::ranges::count(quantscope::emulation::shareInWarp(mask, predicate), 0) == 0 ? 1 : 0;
}

// Threads take turns only at barriers and shuffles, so plain updates are atomic.

template <typename T>
T atomicAdd(T* total, T value)
{
    return std::exchange(*total, *total + value);
}

inline unsigned atomicMax(unsigned* greatest, unsigned value)
{
    return std::exchange(*greatest, std::max(*greatest, value));
}

inline unsigned __float_as_uint(float value)
{
    return std::bit_cast<unsigned>(value);
}

inline float __uint_as_float(unsigned bits)
{
    return std::bit_cast<float>(bits);
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return static_cast<unsigned long long>((static_cast<__uint128_t>(a) * b) >> 64U);
}

template <typename Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 blocks, dim3 threads, void** arguments,
                             std::size_t /*sharedBytes*/, cudaStream_t stream)
{
    quantscope::emulation::device.blockSizes[reinterpret_cast<std::uintptr_t>(kernel)].insert(
        threads.x);
    return quantscope::emulation::queueKernel(
        stream, blocks.x, threads.x,
        [kernel, copy = *static_cast<const Arguments*>(*arguments)] { kernel(copy); });
}

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
