#pragma once

#include "engine/quant/error_stats.h"
#include "engine/quant/histogram.h"
#include "engine/quant/quantizer.h"

namespace quantscope::cpu {

/// Elements per tile: the handful of buffers that a fused pass needs stay in the L1 cache.
constexpr std::size_t tileSize = 1024;

/// What a loop fetches from memory while it computes: with the tensor's element `i`, the address
/// `origin + i * bytesPerElement`. That may lie outside the tensor.
struct Prefetch {
    std::uintptr_t origin = 0;
    std::size_t bytesPerElement = 0;
};

/// `count` consecutive elements of a tensor, from index `begin` on.
struct Tile {
    const float* values;
    std::size_t begin;
    std::size_t count;
    Prefetch prefetch;
};

/// The vector loops, compiled for one instruction set. Output buffers need room for the tile.
/// `addToBins` takes `tileSize` values at most.
struct Kernels {
    std::int64_t target; ///< As Highway numbers them.
    [[nodiscard]] const char* name() const;

    /// float16 or bfloat16 to float32.
    void (*widen)(const std::uint16_t* bits, std::size_t count, DType type, float* out);

    /// Widens `ranges`, whose entry 0 stands for the group `firstGroup`.
    void (*extendRanges)(Tile tile, const Grouping& grouping, std::size_t firstGroup,
                         GroupRanges& ranges);

    /// Writes each code as its storage type has it, or in the low bits of a byte of its own.
    void (*encode)(Tile tile, const QuantParams& params, std::uint8_t* out);

    /// For a tile of whole groups of `runLength` consecutive elements: sets their minmax
    /// parameters, which are plain, and writes the low byte of each code. Returns false if it may
    /// have met a value that is not finite.
    bool (*encodeRuns)(Tile tile, std::size_t runLength, const Quantizer& quantizer,
                       QuantParams& params, std::uint8_t* out);

    /// Reads codes as `encode` writes them. Only the format's own bits count.
    void (*decode)(const std::uint8_t* codes, std::size_t begin, std::size_t count,
                   const QuantParams& params, float* out);

    /// Writes dequantized values and errors, and updates the clipping figures and greatest error.
    void (*roundTrip)(Tile tile, const QuantParams& params, float* restored, float* errors,
                      ErrorStats& totals);

    /// Adds the squares of values and errors to their channels; entry 0 is `firstChannel`.
    void (*addSquares)(Tile tile, const float* errors, const Grouping& channels,
                       std::size_t firstChannel, double* signal, double* noise);

    void (*addToBins)(const float* values, std::size_t count, Binning binning,
                      std::uint32_t* counts);

    /// The sum of `searchCostOf()`, for any number of values.
    std::uint64_t (*searchCost)(std::span<const float> values, Affine affine, const ScaleRule& rule,
                                float unitsPerValue);

    /// Returns how many it copied.
    std::size_t (*copyNonZero)(const float* values, std::size_t count, float* out);
};

/// One set for each instruction set that this machine runs, the fastest first.
[[nodiscard]] std::vector<const Kernels*> supportedKernels();

} // namespace quantscope::cpu
