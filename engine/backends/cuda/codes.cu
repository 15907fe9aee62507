// From values to codes and back.
#include "engine/backends/cuda/group_map.h"

#include <bit>

namespace quantscope::cuda {
namespace {

using PackCodes = std::array<std::uint32_t, packSize>;

/// Lanes past the `filled` ones are left zero, as ONNX pads its last byte.
__device__ inline void storeCodes(const Pack& values, const PackParams& groups, const Codec& codec,
                                  unsigned filled, int bits, void* codes, std::size_t pack)
{
    PackCodes fields{};
#pragma unroll
    for (unsigned i = 0; i < packSize; ++i) {
        if (i < filled)
            fields[i] = static_cast<std::uint32_t>(codec.encode(values[i], groups[i]))
                & (~0U >> (32 - bits));
    }
    if (bits == 32) {
        static_cast<uint4*>(codes)[pack] = {fields[0], fields[1], fields[2], fields[3]};
        return;
    }
    const std::uint32_t low = fields[0] | (fields[1] << bits);
    const std::uint32_t high = fields[2] | (fields[3] << bits);
    if (bits == 16)
        static_cast<uint2*>(codes)[pack] = {low, high};
    else if (bits == 8)
        static_cast<std::uint32_t*>(codes)[pack] = low | (high << 16U);
    else if (bits == 4)
        static_cast<std::uint16_t*>(codes)[pack] = static_cast<std::uint16_t>(low | (high << 8U));
    else
        static_cast<std::uint8_t*>(codes)[pack] = static_cast<std::uint8_t>(low | (high << 4U));
}

/// Each lane's own bits are its lowest; those above may be anything.
__device__ inline PackCodes loadCodes(const void* codes, int bits, std::size_t pack)
{
    if (bits == 32) {
        const uint4 words = static_cast<const uint4*>(codes)[pack];
        return {words.x, words.y, words.z, words.w};
    }
    if (bits == 16) {
        const uint2 words = static_cast<const uint2*>(codes)[pack];
        return {words.x, words.x >> 16U, words.y, words.y >> 16U};
    }
    std::uint32_t word = 0;
    if (bits == 8)
        word = static_cast<const std::uint32_t*>(codes)[pack];
    else if (bits == 4)
        word = static_cast<const std::uint16_t*>(codes)[pack];
    else
        word = static_cast<const std::uint8_t*>(codes)[pack];
    return {word, word >> bits, word >> (2 * bits), word >> (3 * bits)};
}

struct CodingArguments {
    Chunk chunk;
    ParamsMap params;
    void* results;
};

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) encodeKernel(const CodingArguments arguments)
{
    const Chunk& chunk = arguments.chunk;
    const ParamsView& view = arguments.params.view;
    for (std::size_t pack = threadInGrid(); pack * packSize < chunk.count;
         pack += threadsInGrid()) {
        const Pack values = loadPack<Type>(chunk.values, pack);
        const unsigned filled = filledLanes(chunk, pack * packSize);
        storeCodes(values, arguments.params.paramsOf(chunk.begin + (pack * packSize), filled),
                   view.codec, filled, view.format.bits, arguments.results, pack);
    }
}

__global__ void __launch_bounds__(threadsPerBlock) decodeKernel(const CodingArguments arguments)
{
    const Chunk& chunk = arguments.chunk;
    const ParamsView& view = arguments.params.view;
    const int bits = view.format.bits;
    const unsigned sign = view.format.isSigned && !view.codec.grid.isFloat() ? 1U << (bits - 1) : 0;
    for (std::size_t pack = threadInGrid(); pack * packSize < chunk.count;
         pack += threadsInGrid()) {
        const PackCodes fields = loadCodes(chunk.values, bits, pack);
        const PackParams groups = arguments.params.paramsOf(chunk.begin + (pack * packSize),
                                                            filledLanes(chunk, pack * packSize));
        const auto valueAt = [&](unsigned lane) {
            const unsigned field = fields[lane] & (~0U >> (32 - bits));
            return view.codec.decode(static_cast<std::int32_t>((field ^ sign) - sign),
                                     groups[lane]);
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
    const GroupParams group = GroupParams::of(affine);
#pragma unroll
    for (unsigned k = 0; k < packsPerThread; ++k) {
        if (const unsigned pack = member + (k * team); pack < packs)
            storeCodes(kept[k], {group, group, group, group}, Codec::of(encoding.rule), packSize,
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
    const CodingArguments arguments{chunk, ParamsMap(params), codes};
    withType(chunk.type, [&](auto type) {
        launchOver(divideRoundingUp(chunk.count, packSize), encodeKernel<decltype(type)::value>,
                   queue, arguments);
    });
}

void decode(Queue queue, Chunk codes, const ParamsView& params, float* values)
{
    launchOver(divideRoundingUp(codes.count, packSize), decodeKernel, queue,
               {codes, ParamsMap(params), values});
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
