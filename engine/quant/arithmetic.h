#pragma once

// The arithmetic of one element and one scale. Every back end must agree with it bit for bit.

#include "engine/base/host_device.h"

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

    bool operator==(const Range&) const = default;
};

struct CodeRange {
    std::int32_t lowest = 0;
    std::int32_t highest = 0;

    bool operator==(const CodeRange&) const = default;
};

/// real = (code - zeroPoint) * scale
struct Affine {
    float scale = 1;
    std::int32_t zeroPoint = 0;

    bool operator==(const Affine&) const = default;
};

/// How a range of real values becomes an Affine.
struct ScaleRule {
    CodeRange codes;
    bool symmetric = true;

    bool operator==(const ScaleRule&) const = default;
};

/// The scale is at least `minScale`. A range that is all zero gets scale 1, as in ONNX Runtime.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline Affine affineFor(Range range, ScaleRule rule,
                                                             float minScale = 0)
{
    range = range.withZero();
    const CodeRange codes = rule.codes;
    const std::int32_t middle = codes.lowest < 0 ? 0 : (codes.lowest + codes.highest + 1) / 2;

    // ONNX Runtime subtracts in float and divides in double; only an overflow changes that here.
    const float span = range.upper - range.lower;
    double scale = span <= FLT_MAX ? span : double{range.upper} - range.lower;
    scale = rule.symmetric ? double{range.amax()} / (codes.highest - middle)
                           : scale / (codes.highest - codes.lowest);
    scale = scale < minScale ? minScale : scale;
    if (scale < FLT_MIN)
        return {1, rule.symmetric ? middle : 0};
    if (rule.symmetric)
        return {static_cast<float>(scale), middle};
    return {static_cast<float>(scale),
            static_cast<std::int32_t>(std::rint(codes.lowest - (range.lower / scale)))};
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
    const float code = unclampedCode(value, affine);
    if (code >= static_cast<float>(codes.highest))
        return codes.highest;
    return code > static_cast<float>(codes.lowest) ? static_cast<std::int32_t>(code) : codes.lowest;
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float dequantizeValue(std::int32_t code, Affine affine)
{
    return static_cast<float>(code - affine.zeroPoint) * affine.scale;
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
