// From values to codes and back.
#include "engine/backends/cuda/group_map.h"

#include <bit>

namespace quantscope::cuda {
namespace {

/// Lanes past the `filled` ones are left zero, as ONNX pads its last byte.
__device__ inline void storeCodes(const Pack& values, const std::array<Affine, packSize>& affines,
                                  CodeRange range, unsigned filled, int bits, void* codes,
                                  std::size_t pack)
{
    unsigned word = 0;
#pragma unroll
    for (unsigned i = 0; i < packSize; ++i) {
        if (i < filled)
            word |= (static_cast<unsigned>(quantizeValue(values[i], affines[i], range))
                     & ((1U << bits) - 1))
                << (i * bits);
    }
    if (bits == 8)
        static_cast<std::uint32_t*>(codes)[pack] = word;
    else
        static_cast<std::uint16_t*>(codes)[pack] = static_cast<std::uint16_t>(word);
}

struct CodingArguments {
    Chunk chunk;
    ParamsMap params;
    int bits;
    bool isSigned;
    void* results;
};

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) encodeKernel(const CodingArguments arguments)
{
    const Chunk& chunk = arguments.chunk;
    for (std::size_t pack = threadInGrid(); pack * packSize < chunk.count;
         pack += threadsInGrid()) {
        const Pack values = loadPack<Type>(chunk.values, pack);
        const unsigned filled = filledLanes(chunk, pack * packSize);
        storeCodes(values, arguments.params.affinesOf(chunk.begin + (pack * packSize), filled),
                   arguments.params.codes, filled, arguments.bits, arguments.results, pack);
    }
}

__global__ void __launch_bounds__(threadsPerBlock) decodeKernel(const CodingArguments arguments)
{
    const Chunk& chunk = arguments.chunk;
    const int bits = arguments.bits;
    const unsigned sign = arguments.isSigned ? 1U << (bits - 1) : 0;
    for (std::size_t pack = threadInGrid(); pack * packSize < chunk.count;
         pack += threadsInGrid()) {
        const unsigned word = bits == 8 ? static_cast<const std::uint32_t*>(chunk.values)[pack]
                                        : static_cast<const std::uint16_t*>(chunk.values)[pack];
        const std::array<Affine, packSize> affines = arguments.params.affinesOf(
            chunk.begin + (pack * packSize), filledLanes(chunk, pack * packSize));
        const auto valueAt = [&](unsigned lane) {
            const unsigned field = (word >> (lane * bits)) & ((1U << bits) - 1);
            return dequantizeValue(static_cast<std::int32_t>((field ^ sign) - sign), affines[lane]);
        };
        static_cast<float4*>(arguments.results)[pack] = {valueAt(0), valueAt(1), valueAt(2),
                                                         valueAt(3)};
    }
}

constexpr unsigned maxTeam = 1024;
constexpr unsigned packsPerThread = maxRunLength / maxTeam / packSize;

struct RunArguments {
    const void* values;
    RunEncoding encoding;
    std::size_t runs;
    unsigned team; ///< Threads per run: a power of two, and the whole block if more than a warp.
};

/// A team keeps its run in registers between finding its range and rounding it.
template <DType Type>
__global__ void __launch_bounds__(maxTeam) encodeRunsKernel(const RunArguments arguments)
{
    const RunEncoding& encoding = arguments.encoding;
    const unsigned team = arguments.team;
    const unsigned member = threadIdx.x % team;
    const std::size_t run = (std::size_t{blockIdx.x} * (blockDim.x / team)) + (threadIdx.x / team);
    // A team past the last run has no packs, but still takes part in its warp's shuffles.
    const auto packs =
        static_cast<unsigned>(run < arguments.runs ? encoding.runLength / packSize : 0);

    std::array<Pack, packsPerThread> kept{};
#pragma unroll
    for (unsigned k = 0; k < packsPerThread; ++k) {
        if (const unsigned pack = member + (k * team); pack < packs)
            kept[k] = loadPack<Type>(arguments.values, (run * packs) + pack);
    }
    // The range is widened to hold zero in any case, so the packs left at zero do no harm.
    float below = 0;
    float above = 0;
    bool allFinite = true;
#pragma unroll
    for (const Pack& values : kept) {
#pragma unroll
        for (const float value : values) {
            below = Greater()(below, -value);
            above = Greater()(above, value);
            allFinite = allFinite && isFinite(value);
        }
    }
    if (!allFinite) {
        *encoding.nonFinite = 1;
        below = above = 0;
    }
    below =
        team > lanesPerWarp ? acrossBlock(below, Greater()) : acrossTeam(below, team, Greater());
    above =
        team > lanesPerWarp ? acrossBlock(above, Greater()) : acrossTeam(above, team, Greater());
    if (packs == 0)
        return;

    const Affine affine = affineFor({-below, above}, encoding.rule,
                                    encoding.minScales != nullptr ? encoding.minScales[run] : 0);
    if (member == 0) {
        encoding.scales[run] = affine.scale;
        encoding.zeroPoints[run] = affine.zeroPoint;
    }
#pragma unroll
    for (unsigned k = 0; k < packsPerThread; ++k) {
        if (const unsigned pack = member + (k * team); pack < packs)
            storeCodes(kept[k], {affine, affine, affine, affine}, encoding.rule.codes, packSize,
                       encoding.bits, encoding.codes, (run * packs) + pack);
    }
}

} // namespace

unsigned blocksToFillDevice()
{
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0), "start");
    return 8 * static_cast<unsigned>(multiprocessors);
}

void encode(Queue queue, Chunk chunk, const ParamsView& params, void* codes)
{
    const CodingArguments arguments{chunk, ParamsMap(params), params.format.bits,
                                    params.format.isSigned, codes};
    withType(chunk.type, [&](auto type) {
        launchOver(divideRoundingUp(chunk.count, packSize), encodeKernel<decltype(type)::value>,
                   queue, arguments);
    });
}

void decode(Queue queue, Chunk codes, const ParamsView& params, float* values)
{
    launchOver(divideRoundingUp(codes.count, packSize), decodeKernel, queue,
               {codes, ParamsMap(params), params.format.bits, params.format.isSigned, values});
}

void encodeRuns(Queue queue, Chunk chunk, const RunEncoding& encoding)
{
    // Two threads at least, so that each load covers a whole 32-byte sector.
    const auto team = static_cast<unsigned>(std::max<std::size_t>(
        std::bit_ceil(divideRoundingUp(encoding.runLength, packsPerThread * packSize)), 2));
    const unsigned threads = team > lanesPerWarp ? team : threadsPerBlock;
    const RunArguments arguments{chunk.values, encoding, chunk.count / encoding.runLength, team};
    withType(chunk.type, [&](auto type) {
        launch(encodeRunsKernel<decltype(type)::value>,
               divideRoundingUp(arguments.runs, threads / team), threads, queue.stream, arguments);
    });
}

} // namespace quantscope::cuda
