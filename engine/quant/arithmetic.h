#pragma once

// The arithmetic of one scale, and ONNX's for one integer. Every back end must agree with it bit
// for bit.

#include "engine/quant/minifloat.h"

#include <cfloat>
#include <cmath>
#include <cstdint>

namespace quantscope {

struct Range {
    float lower = 0;
    float upper = 0;

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float amax() const
    {
        return -lower > upper ? -lower : upper;
    }

    /// Zero must have a code of its own, or padding and pruned weights would gain an error.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE Range withZero() const
    {
        return {lower < 0 ? lower : 0, upper > 0 ? upper : 0};
    }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE Range within(Range bounds) const
    {
        return {lower > bounds.lower ? lower : bounds.lower,
                upper < bounds.upper ? upper : bounds.upper};
    }

    bool operator==(const Range&) const = default;
};

struct CodeRange {
    std::int32_t lowest = 0;
    std::int32_t highest = 0;

    bool operator==(const CodeRange&) const = default;
};

/// `code` is whole, or NaN, which becomes the lowest.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::int32_t clampedCode(float code, CodeRange codes)
{
    if (code >= static_cast<float>(codes.highest))
        return codes.highest;
    return code > static_cast<float>(codes.lowest) ? static_cast<std::int32_t>(code) : codes.lowest;
}

/// real = (code - zeroPoint) * scale
struct Affine {
    float scale = 1;
    std::int32_t zeroPoint = 0;

    bool operator==(const Affine&) const = default;
};

/// The numbers that a scale can be.
enum class ScaleKind : std::int32_t {
    Float32,
    PowerOfTwo,
    Fp8, ///< An E4M3 number times the tensor's global scale.
};

/// How a range of real values becomes an Affine.
struct ScaleRule {
    CodeRange codes;
    bool symmetric = true;
    bool isSigned = false; ///< Needed only where `codes` has no negative one to tell it by.
    Minifloat grid;
    ScaleKind scaleKind = ScaleKind::Float32;
    float globalScale = 0; ///< With ScaleKind::Fp8, once the tensor's range is known.

    bool operator==(const ScaleRule&) const = default;
};

/// The zero point of a symmetric scheme.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::int32_t middleCode(const ScaleRule& rule)
{
    return rule.isSigned || rule.codes.lowest < 0
        ? 0
        : (rule.codes.lowest + rule.codes.highest + 1) / 2;
}

/// NVFP4's: the tensor's greatest block gets the greatest scale that E4M3 holds.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float globalScaleFor(float amax, const Minifloat& grid)
{
    // The least scale of a block, 2^-9 of this, must not vanish.
    const float scale = amax / (grid.max * e4m3().max);
    return scale < FLT_MIN ? 1 : scale;
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float floatFormatScale(float amax,
                                                                   const ScaleRule& rule)
{
    if (rule.scaleKind == ScaleKind::Fp8) {
        const float wanted = amax == 0 ? 1 : amax / (rule.grid.max * rule.globalScale);
        return e4m3().decode(e4m3().encode(wanted < 0x1p-9F ? 0x1p-9F : wanted)) * rule.globalScale;
    }
    const float scale = amax / rule.grid.max;
    if (rule.scaleKind == ScaleKind::PowerOfTwo)
        return powerOfTwoFrom(scale);
    return scale < FLT_MIN ? 1 : scale;
}

/// The scale is at least `minScale`. A range that is all zero gets scale 1, as in ONNX Runtime.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline Affine affineFor(Range range, const ScaleRule& rule,
                                                             float minScale = 0)
{
    range = range.withZero();
    if (rule.grid.isFloat())
        return {floatFormatScale(range.amax(), rule), 0};
    const CodeRange codes = rule.codes;
    const std::int32_t middle = middleCode(rule);

    // ONNX Runtime subtracts in float and divides in double; only an overflow changes that here.
    const float span = range.upper - range.lower;
    double scale = span <= FLT_MAX ? span : double{range.upper} - range.lower;
    scale = rule.symmetric ? double{range.amax()} / (codes.highest - middle)
                           : scale / (static_cast<double>(codes.highest) - codes.lowest);
    scale = scale < minScale ? minScale : scale;
    if (scale < FLT_MIN)
        return {1, rule.symmetric ? middle : clampedCode(0, codes)};
    if (rule.symmetric)
        return {static_cast<float>(scale), middle};
    const double zeroPoint = std::rint(codes.lowest - (range.lower / scale));
    return {static_cast<float>(scale),
            zeroPoint < codes.highest ? static_cast<std::int32_t>(zeroPoint) : codes.highest};
}

/// The code before it is clamped: ONNX divides, rounds ties to even, then shifts.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float unclampedCode(float value, Affine affine)
{
    return std::rint(value / affine.scale) + static_cast<float>(affine.zeroPoint);
}

/// NaN becomes the lowest code, as in ONNX Runtime.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::int32_t quantizeValue(float value, Affine affine,
                                                                       CodeRange codes)
{
    return clampedCode(unclampedCode(value, affine), codes);
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float dequantizeValue(std::int32_t code, Affine affine)
{
    return static_cast<float>(std::int64_t{code} - affine.zeroPoint) * affine.scale;
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float roundTrip(float value, Affine affine,
                                                            CodeRange codes)
{
    return dequantizeValue(quantizeValue(value, affine, codes), affine);
}

/// Whether `value` would round to a code that does not exist.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline bool isClipped(float value, Affine affine,
                                                           CodeRange codes)
{
    const float code = unclampedCode(value, affine);
    return code < static_cast<float>(codes.lowest) || code > static_cast<float>(codes.highest);
}

/// The least and greatest values that have a code.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline Range representable(Affine affine, CodeRange codes)
{
    return {dequantizeValue(codes.lowest, affine), dequantizeValue(codes.highest, affine)};
}

} // namespace quantscope
