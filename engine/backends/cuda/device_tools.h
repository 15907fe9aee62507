#pragma once

// What the kernels are built from. Only .cu files include this.

#include "engine/backends/cuda/kernels.h"
#include "engine/backends/cuda/resources.h"
#include "engine/base/parallel.h"

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>

namespace quantscope::cuda {

constexpr unsigned lanesPerWarp = 32;
constexpr unsigned wholeWarp = 0xffffffffU;
constexpr unsigned threadsPerBlock = 256;

using Pack = std::array<float, packSize>;

/// The number in the low 16 bits.
template <DType Type>
__device__ inline float widen(unsigned bits)
{
    if constexpr (Type == DType::BFloat16)
        return __uint_as_float(bits << 16U);
    // The conversion drops a NaN's sign, which its float8 code keeps.
    const float value = __half2float(__ushort_as_half(static_cast<unsigned short>(bits)));
    return __uint_as_float(__float_as_uint(value) | ((bits & 0x8000U) << 16U));
}

/// One 16-byte or 8-byte load.
template <DType Type>
__device__ inline Pack loadPack(const void* values, std::size_t pack)
{
    if constexpr (Type == DType::Float32) {
        const float4 loaded = static_cast<const float4*>(values)[pack];
        return {loaded.x, loaded.y, loaded.z, loaded.w};
    } else {
        const uint2 loaded = static_cast<const uint2*>(values)[pack];
        return {widen<Type>(loaded.x), widen<Type>(loaded.x >> 16U), widen<Type>(loaded.y),
                widen<Type>(loaded.y >> 16U)};
    }
}

template <DType Type>
__device__ inline float loadValue(const void* values, std::size_t index)
{
    if constexpr (Type == DType::Float32)
        return static_cast<const float*>(values)[index];
    return widen<Type>(static_cast<const unsigned short*>(values)[index]);
}

__device__ inline bool isFinite(float value)
{
    return std::abs(value) <= FLT_MAX;
}

/// How many elements of the pack that starts at `offset` lie inside the chunk.
__device__ inline unsigned filledLanes(const Chunk& chunk, std::size_t offset)
{
    return static_cast<unsigned>(chunk.count - offset < packSize ? chunk.count - offset : packSize);
}

__device__ inline std::size_t threadInGrid()
{
    return (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
}

__device__ inline std::size_t threadsInGrid()
{
    return std::size_t{gridDim.x} * blockDim.x;
}

/// Calls `visit(value)` for this thread's share of the chunk, as the grid strides over its packs.
template <DType Type, typename Visitor>
__device__ inline void forEachValue(const Chunk& chunk, const Visitor& visit)
{
    for (std::size_t pack = threadInGrid(); pack * packSize < chunk.count;
         pack += threadsInGrid()) {
        const Pack values = loadPack<Type>(chunk.values, pack);
#pragma unroll
        for (unsigned i = 0; i < packSize; ++i) {
            if (i < filledLanes(chunk, pack * packSize))
                visit(values[i]);
        }
    }
}

/// Gives every thread of a team the `combine` of all their values. A team is `size` consecutive
/// threads, a power of two up to a warp, and the whole warp must call this together.
template <typename T, typename Combine>
__device__ inline T acrossTeam(T value, unsigned size, const Combine& combine)
{
    for (unsigned distance = size / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(wholeWarp, value, static_cast<int>(distance)));
    return value;
}

/// The same for the whole block, which is whole warps, and a power of two of them.
template <typename T, typename Combine>
__device__ inline T acrossBlock(T value, const Combine& combine)
{
    __shared__ std::array<T, lanesPerWarp> byWarp;
    value = acrossTeam(value, lanesPerWarp, combine);
    const unsigned warps = blockDim.x / lanesPerWarp;
    if (warps == 1)
        return value;
    __syncthreads(); // The readers of the call before are done.
    if (threadIdx.x % lanesPerWarp == 0)
        byWarp[threadIdx.x / lanesPerWarp] = value;
    __syncthreads();
    return acrossTeam(byWarp[threadIdx.x % warps], warps, combine);
}

struct Plus {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

struct Greater {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a > b ? a : b;
    }
};

template <typename Arguments>
void launch(void (*kernel)(Arguments), std::size_t blocks, unsigned threads, cudaStream_t stream,
            Arguments arguments)
{
    std::array<void*, 1> pointers{&arguments};
    check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)), dim3(threads),
                           pointers.data(), 0, stream),
          "start a kernel");
}

/// For a kernel whose threads stride over `items`.
template <typename Arguments>
void launchOver(std::size_t items, void (*kernel)(Arguments), Queue queue,
                const Arguments& arguments)
{
    launch(kernel, std::min<std::size_t>(divideRoundingUp(items, threadsPerBlock), queue.blocks),
           threadsPerBlock, queue.stream, arguments);
}

/// Calls `action` with a constant whose `value` is `type`, to choose a kernel by.
template <typename Action>
void withType(DType type, const Action& action)
{
    if (type == DType::Float32)
        action(std::integral_constant<DType, DType::Float32>());
    else if (type == DType::Float16)
        action(std::integral_constant<DType, DType::Float16>());
    else
        action(std::integral_constant<DType, DType::BFloat16>());
}

} // namespace quantscope::cuda
