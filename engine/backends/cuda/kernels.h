#pragma once

// What the host sees of the kernels. Each function queues one kernel, and every pointer is to
// device memory that is padded as `tryAllocateOnDevice()` pads it.

#include "engine/quant/codec.h"
#include "engine/quant/grouping.h"
#include "engine/quant/histogram.h"

#include <cuda_runtime_api.h>

#include <array>

namespace quantscope::cuda {

/// A thread loads, converts and stores this many consecutive elements at once.
constexpr std::size_t packSize = 4;

/// What `atomicAdd` takes for 64 bits.
using Count = unsigned long long;

struct Queue {
    cudaStream_t stream;
    unsigned blocks; ///< A grid of more would only wait.
};

[[nodiscard]] unsigned blocksToFillDevice();

/// `count` consecutive elements of a tensor, from index `begin` on, which starts a pack.
struct Chunk {
    const void* values;
    DType type;
    std::size_t begin;
    std::size_t count;
};

/// The parameters of the groups from `firstGroup` on.
struct ParamsView {
    Grouping grouping;
    std::size_t firstGroup;
    const float* scales;
    const std::int32_t* zeroPoints;
    const float* multipliers;     ///< Null where the codec has no use for them.
    const float* floatZeroPoints; ///< Likewise.
    Codec codec;
    FormatInfo format;
};

/// A group's range in a form that `atomicMax` widens. All zero is the empty range.
struct RangeKeys {
    std::uint32_t lower;
    std::uint32_t upper;
};

[[nodiscard]] Range rangeOf(RangeKeys keys);

/// Widens `ranges`, whose entry 0 is `firstGroup`, and sets `*nonFinite` if it meets such a value.
void findRanges(Queue queue, Chunk chunk, const Grouping& grouping, std::size_t firstGroup,
                RangeKeys* ranges, std::uint32_t* nonFinite);

/// `codes` starts at the chunk's first element, and is packed as ONNX packs it.
void encode(Queue queue, Chunk chunk, const ParamsView& params, void* codes);

/// The chunk holds packed codes.
void decode(Queue queue, Chunk codes, const ParamsView& params, float* values);

/// The longest group that `encodeRuns()` can keep in registers.
constexpr std::size_t maxRunLength = 32768;

struct RunEncoding {
    std::size_t runLength; ///< A multiple of the pack size that divides the chunk.
    ScaleRule rule;
    int bits;
    const float* minScales; ///< May be null.
    float* scales;
    std::int32_t* zeroPoints;
    void* codes;
    std::uint32_t* nonFinite;
};

/// For groups that lie one after another: minmax ranges, parameters and codes from a single read.
void encodeRuns(Queue queue, Chunk chunk, const RunEncoding& encoding);

struct ChannelSums {
    double signal;
    double noise;
};

struct ClippingSums {
    double noise;
    Count count;
    std::uint32_t maxAbsErrorBits;
};

/// Where `measure()` adds its findings up.
struct MeasureTargets {
    Grouping channels;
    std::size_t firstChannel;
    ChannelSums* sums;
    ClippingSums* clipping;
    /// Of values, dequantized values and errors; no bins means no histogram.
    std::array<Binning, 3> binnings;
    std::uint32_t* counts; ///< Those three, one after another.
};

void measure(Queue queue, Chunk chunk, const ParamsView& params, const MeasureTargets& targets);

/// The values that share their top 16 bits. All zero is an empty cell.
struct SummaryCell {
    std::uint32_t count;
    std::uint32_t invertedLeast; ///< Of the low 16 bits.
    std::uint32_t greatest;
};

/// One for each value of the top 16 bits, and a last one that counts the zeros.
constexpr std::size_t summaryCells = 65537;

void summarize(Queue queue, Chunk chunk, SummaryCell* cells);

/// Adds `searchCostOf()` of every element to `*cost`.
void addSearchCost(Queue queue, Chunk chunk, Affine affine, const ScaleRule& rule,
                   float unitsPerValue, Count* cost);

/// Replaces the full ranges of `groups` groups, from `firstGroup` on, with the results of
/// `searchMseRange()`. `tensor` must be the whole of it.
void searchGroups(Queue queue, Chunk tensor, const Grouping& grouping, GroupWindow groups,
                  ScaleRule rule, Range* ranges);

} // namespace quantscope::cuda
