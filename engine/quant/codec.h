#pragma once

// One element in any format, under any convention. Every back end must agree with it bit for bit.

#include "engine/quant/arithmetic.h"

// The tests' emulated GPU defines this, to replace a computed NaN with the one that CUDA makes.
#ifndef QUANTSCOPE_COMPUTED
#define QUANTSCOPE_COMPUTED(number) (number)
#endif

namespace quantscope {

/// The ways from a value `x` to a code, with a scale `s`, a multiplier `m` and a zero point `z`.
enum class Rounding : std::int32_t {
    Divide,   ///< round(x / s) + z: ONNX.
    Fma,      ///< round(fma(x, m, z)): PyTorch's 8 bits per tensor.
    AddRound, ///< round(x * m + z): PyTorch per channel.
    RoundAdd, ///< round(x * m) + z: the rest of PyTorch.
    Multiply, ///< round(x * m), and back by `m` and not by `s`: Model Optimizer.
};

/// All that one group's elements are rounded with.
struct GroupParams {
    float scale = 1;
    std::int32_t zeroPoint = 0;
    float multiplier = 1;     ///< Unused by Rounding::Divide.
    float floatZeroPoint = 0; ///< Only with `Codec::hasFloatZeroPoints`.

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE static GroupParams of(Affine affine)
    {
        return {affine.scale, affine.zeroPoint};
    }
};

/// All that the groups of a tensor have in common. A float format's code is its bit pattern.
struct Codec {
    CodeRange codes;
    Minifloat grid;
    Rounding rounding = Rounding::Divide;
    bool hasFloatZeroPoints = false;

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE static Codec of(const ScaleRule& rule)
    {
        return {rule.codes, rule.grid};
    }

    /// Whether codes and their differences can be too large for a float to count them.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE bool isWide() const
    {
        return codes.lowest < -65536 || codes.highest > 65536;
    }

    /// An integer code before it is clamped; for a float format, the number that is to be cast.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float unclamped(float value,
                                                         const GroupParams& group) const
    {
        if (grid.isFloat())
            return QUANTSCOPE_COMPUTED(rounding == Rounding::Divide ? value / group.scale
                                                                    : value * group.multiplier);
        const float shift =
            hasFloatZeroPoints ? group.floatZeroPoint : static_cast<float>(group.zeroPoint);
        if (rounding == Rounding::Divide)
            return std::rint(value / group.scale) + shift;
        if (rounding == Rounding::Fma)
            return std::rint(std::fma(value, group.multiplier, shift));
        if (rounding == Rounding::AddRound)
            return std::rint((value * group.multiplier) + shift);
        return std::rint(value * group.multiplier) + shift;
    }

    /// The integer that NaN becomes, before it is clamped: each peer has its own.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float nanCode() const
    {
        if (rounding == Rounding::AddRound)
            return 0;
        return static_cast<float>(rounding == Rounding::Fma ? codes.highest : codes.lowest);
    }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE std::int32_t encode(float value,
                                                             const GroupParams& group) const
    {
        const float wanted = unclamped(value, group);
        if (grid.isFloat())
            return std::isnan(wanted) ? grid.nanCodeLike(value) : grid.encode(wanted);
        return clampedCode(std::isnan(wanted) ? nanCode() : wanted, codes);
    }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float decode(std::int32_t code,
                                                      const GroupParams& group) const
    {
        if (grid.isFloat())
            return QUANTSCOPE_COMPUTED(
                grid.decode(code)
                * (rounding == Rounding::Multiply ? 1 / group.multiplier : group.scale));
        if (hasFloatZeroPoints)
            return (static_cast<float>(code) - group.floatZeroPoint) * group.scale;
        const float steps = isWide() ? static_cast<float>(std::int64_t{code} - group.zeroPoint)
                                     : static_cast<float>(code - group.zeroPoint);
        if (rounding == Rounding::Multiply)
            return steps / (group.multiplier == 0 ? 1 : group.multiplier);
        return steps * group.scale;
    }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float roundTrip(float value,
                                                         const GroupParams& group) const
    {
        return decode(encode(value, group), group);
    }

    /// Whether `value` would round to a code that does not exist.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE bool clips(float value, const GroupParams& group) const
    {
        const float wanted = unclamped(value, group);
        if (grid.isFloat())
            return std::abs(wanted) > grid.clipLimit;
        return wanted < static_cast<float>(codes.lowest)
            || wanted > static_cast<float>(codes.highest);
    }

    /// The least and greatest values that have a code.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE Range representable(const GroupParams& group) const
    {
        return {decode(grid.isFloat() ? grid.signBit | grid.maxCode : codes.lowest, group),
                decode(codes.highest, group)};
    }

    /// The greatest error of a value that is not clipped.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float halfStep(const GroupParams& group) const
    {
        return group.scale * (grid.isFloat() ? grid.clipLimit - grid.max : 0.5F);
    }
};

} // namespace quantscope
