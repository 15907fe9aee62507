// Ranges, error sums and histograms.
#include "engine/backends/cuda/group_reduction.h"

#include <bit>
#include <limits>

namespace quantscope::cuda {
namespace {

constexpr std::uint32_t signBit = 0x80000000U;

/// Keys are ordered as their floats are, and every finite float's is above 0.
__device__ inline std::uint32_t keyOf(float value)
{
    const std::uint32_t bits = __float_as_uint(value);
    return (bits & signBit) != 0 ? ~bits : bits | signBit;
}

float valueOf(std::uint32_t key)
{
    return key == 0 ? -std::numeric_limits<float>::infinity()
                    : std::bit_cast<float>((key & signBit) != 0 ? key ^ signBit : ~key);
}

struct RangeSum {
    RangeKeys keys{};

    __device__ void merge(const RangeSum& other)
    {
        keys = {Greater()(keys.lower, other.keys.lower), Greater()(keys.upper, other.keys.upper)};
    }

    [[nodiscard]] __device__ RangeSum acrossWarp() const
    {
        return {{acrossTeam(keys.lower, lanesPerWarp, Greater()),
                 acrossTeam(keys.upper, lanesPerWarp, Greater())}};
    }

    __device__ void flush(RangeKeys& total) const
    {
        atomicMax(&total.lower, keys.lower);
        atomicMax(&total.upper, keys.upper);
    }
};

struct RangeArguments {
    Chunk chunk;
    Strands strands;
    RangeKeys* ranges;
    std::uint32_t* nonFinite;
};

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) rangeKernel(const RangeArguments arguments)
{
    const auto add = [&](std::array<RangeSum, packSize>& sums, const Pack& values,
                         std::size_t /*element*/, unsigned filled) {
#pragma unroll
        for (unsigned i = 0; i < packSize; ++i) {
            if (i < filled && isFinite(values[i]))
                sums[i].merge({{keyOf(-values[i]), keyOf(values[i])}});
            else if (i < filled)
                *arguments.nonFinite = 1;
        }
    };
    arguments.strands.reduce<Type, RangeSum>(arguments.chunk, arguments.ranges, add);
}

struct SquareSum {
    ChannelSums sums{};

    __device__ void merge(const SquareSum& other)
    {
        sums = {sums.signal + other.sums.signal, sums.noise + other.sums.noise};
    }

    [[nodiscard]] __device__ SquareSum acrossWarp() const
    {
        return {{acrossTeam(sums.signal, lanesPerWarp, Plus()),
                 acrossTeam(sums.noise, lanesPerWarp, Plus())}};
    }

    __device__ void flush(ChannelSums& total) const
    {
        atomicAdd(&total.signal, sums.signal);
        atomicAdd(&total.noise, sums.noise);
    }
};

/// A block counts in shared memory and adds that to the whole at its end. Bins past these, which
/// the plots never ask for, are counted in global memory.
constexpr unsigned sharedBins = 3 * 2048;

struct MeasureArguments {
    Chunk chunk;
    Strands strands;
    ParamsMap params;
    MeasureTargets targets;
};

__device__ inline void flushClipping(const ClippingSums& own, ClippingSums& total)
{
    const ClippingSums all{acrossTeam(own.noise, lanesPerWarp, Plus()),
                           acrossTeam(own.count, lanesPerWarp, Plus()),
                           acrossTeam(own.maxAbsErrorBits, lanesPerWarp, Greater())};
    if (threadIdx.x % lanesPerWarp != 0)
        return;
    atomicAdd(&total.noise, all.noise);
    atomicAdd(&total.count, all.count);
    atomicMax(&total.maxAbsErrorBits, all.maxAbsErrorBits);
}

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) measureKernel(const MeasureArguments arguments)
{
    __shared__ std::array<std::uint32_t, sharedBins> counts;
    const MeasureTargets& targets = arguments.targets;
    const std::array<unsigned, 4> starts{
        0, targets.binnings[0].bins, targets.binnings[0].bins + targets.binnings[1].bins,
        targets.binnings[0].bins + targets.binnings[1].bins + targets.binnings[2].bins};
    const unsigned used = starts[3] < sharedBins ? starts[3] : sharedBins;
    for (unsigned bin = threadIdx.x; bin < used; bin += blockDim.x)
        counts[bin] = 0;
    __syncthreads();

    const auto count = [&](unsigned histogram, float value) {
        if (targets.binnings[histogram].bins == 0)
            return;
        if (const unsigned bin = starts[histogram] + targets.binnings[histogram].binOf(value);
            bin < sharedBins)
            atomicAdd(&counts[bin], 1U);
        else
            atomicAdd(&targets.counts[bin], 1U);
    };
    ClippingSums clipping{};
    const auto addOne = [&](SquareSum& sum, float value, const GroupParams& group) {
        const float restored = arguments.params.view.codec.roundTrip(value, group);
        const float error = restored - value;
        sum.merge({{double{value} * value, double{error} * error}});
        clipping.maxAbsErrorBits =
            Greater()(clipping.maxAbsErrorBits, __float_as_uint(std::abs(error)));
        if (arguments.params.view.codec.clips(value, group)) {
            clipping.noise += double{error} * error;
            ++clipping.count;
        }
        count(0, value);
        count(1, restored);
        count(2, error);
    };
    const auto add = [&](std::array<SquareSum, packSize>& sums, const Pack& values,
                         std::size_t element, unsigned filled) {
        const PackParams groups = arguments.params.paramsOf(element, filled);
#pragma unroll
        for (unsigned i = 0; i < packSize; ++i) {
            if (i < filled)
                addOne(sums[i], values[i], groups[i]);
        }
    };
    arguments.strands.reduce<Type, SquareSum>(arguments.chunk, targets.sums, add);
    flushClipping(clipping, *targets.clipping);

    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < used; bin += blockDim.x) {
        if (counts[bin] > 0)
            atomicAdd(&targets.counts[bin], counts[bin]);
    }
}

// Shared memory holds the summary's cells for magnitudes from 2^-9 to 2^6, where nearly all
// activations lie.
constexpr unsigned firstSharedCell = (127 - 9) * 128;
constexpr unsigned sharedCellsPerSign = 15 * 128;
constexpr unsigned cellsPerSign = 32768;

__device__ inline void addToCell(SummaryCell& cell, const SummaryCell& more)
{
    atomicAdd(&cell.count, more.count);
    atomicMax(&cell.invertedLeast, more.invertedLeast);
    atomicMax(&cell.greatest, more.greatest);
}

struct SummaryArguments {
    Chunk chunk;
    SummaryCell* cells;
};

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) summaryKernel(const SummaryArguments arguments)
{
    __shared__ std::array<SummaryCell, std::size_t{2} * sharedCellsPerSign> cells;
    for (unsigned i = threadIdx.x; i < cells.size(); i += blockDim.x)
        cells[i] = {};
    __syncthreads();

    unsigned zeros = 0;
    const auto add = [&](float value) {
        const unsigned bits = __float_as_uint(value);
        const SummaryCell one{1, ~bits & 0xffffU, bits & 0xffffU};
        const unsigned near = ((bits >> 16U) % cellsPerSign) - firstSharedCell;
        if (value == 0)
            ++zeros;
        else if (near < sharedCellsPerSign)
            addToCell(cells[((bits >> 31U) * sharedCellsPerSign) + near], one);
        else
            addToCell(arguments.cells[bits >> 16U], one);
    };
    forEachValue<Type>(arguments.chunk, add);
    zeros = acrossTeam(zeros, lanesPerWarp, Plus());
    if (threadIdx.x % lanesPerWarp == 0)
        atomicAdd(&arguments.cells[summaryCells - 1].count, zeros);

    __syncthreads();
    for (unsigned i = threadIdx.x; i < cells.size(); i += blockDim.x) {
        if (cells[i].count > 0)
            addToCell(arguments.cells[(i / sharedCellsPerSign * cellsPerSign) + firstSharedCell
                                      + (i % sharedCellsPerSign)],
                      cells[i]);
    }
}

} // namespace

Range rangeOf(RangeKeys keys)
{
    return {-valueOf(keys.lower), valueOf(keys.upper)};
}

void findRanges(Queue queue, Chunk chunk, const Grouping& grouping, std::size_t firstGroup,
                RangeKeys* ranges, std::uint32_t* nonFinite)
{
    const RangeArguments arguments{chunk, Strands(grouping, firstGroup, chunk.count), ranges,
                                   nonFinite};
    withType(chunk.type, [&](auto type) {
        launchOver(arguments.strands.count(), rangeKernel<decltype(type)::value>, queue, arguments);
    });
}

void measure(Queue queue, Chunk chunk, const ParamsView& params, const MeasureTargets& targets)
{
    const MeasureArguments arguments{chunk,
                                     Strands(targets.channels, targets.firstChannel, chunk.count),
                                     ParamsMap(params), targets};
    withType(chunk.type, [&](auto type) {
        launchOver(arguments.strands.count(), measureKernel<decltype(type)::value>, queue,
                   arguments);
    });
}

void summarize(Queue queue, Chunk chunk, SummaryCell* cells)
{
    // Enough elements for each thread to make clearing and flushing the shared cells worthwhile.
    withType(chunk.type, [&](auto type) {
        launchOver(divideRoundingUp(chunk.count, 16 * packSize),
                   summaryKernel<decltype(type)::value>, queue, {chunk, cells});
    });
}

} // namespace quantscope::cuda
