#pragma once

// Floats of 8 and 4 bits.

#include "engine/base/host_device.h"

#include <cmath>
#include <cstdint>
#include <cstring>

namespace quantscope {

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::uint32_t bitsOf(float value)
{
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float floatOf(std::uint32_t bits)
{
    float value = 0;
    std::memcpy(&value, &bits, sizeof bits);
    return value;
}

/// A sign, an exponent and a mantissa, with subnormals. The default stands for integers.
struct Minifloat {
    std::int32_t mantissaBits = 0;
    std::int32_t minExponent = 0; ///< Of the least normal number, with float32's bias of 127.
    std::int32_t signBit = 0;
    std::int32_t maxCode = 0;      ///< The bits of the greatest finite number.
    std::int32_t nanCode = 0;      ///< Where there is no NaN, those of -0, as ONNX casts it.
    std::int32_t infinityCode = 0; ///< 0 where there is none.
    float max = 0;
    float clipLimit = 0; ///< Half a step past `max`.

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE bool isFloat() const { return mantissaBits > 0; }

    /// ONNX adds the zero point before it casts to 4 bits, which turns -0 into +0.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE bool keepsNegativeZero() const
    {
        return nanCode != signBit;
    }

    /// The NaN with the sign of `value`. That must not be a computed NaN, whose sign differs from
    /// one processor to the next.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE std::int32_t nanCodeLike(float value) const
    {
        return nanCode | ((bitsOf(value) >> 31U) != 0 ? signBit : 0);
    }

    /// The nearest number's bits, ties to even. Anything past `max` saturates.
    [[nodiscard]] QUANTSCOPE_HOST_DEVICE std::int32_t encode(float value) const
    {
        if (std::isnan(value))
            return nanCodeLike(value);
        const bool isNegative = keepsNegativeZero() ? (bitsOf(value) >> 31U) != 0 : value < 0;
        const std::int32_t sign = isNegative ? signBit : 0;
        const float magnitude = std::abs(value) < max ? std::abs(value) : max;
        const auto own = static_cast<std::int32_t>(bitsOf(magnitude) >> 23U);
        const std::int32_t exponent = own > minExponent ? own : minExponent;
        // Beside this number a float's last place is one step, so adding it rounds and counts the
        // steps.
        const std::uint32_t anchor = static_cast<std::uint32_t>(exponent + 23 - mantissaBits)
            << 23U;
        const auto steps = static_cast<std::int32_t>(bitsOf(magnitude + floatOf(anchor)) - anchor);
        return sign | (steps + ((exponent - minExponent) << mantissaBits));
    }

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE float decode(std::int32_t code) const
    {
        const std::int32_t field = code & (signBit - 1);
        const std::int32_t binade = field >> mantissaBits > 0 ? (field >> mantissaBits) - 1 : 0;
        const float step =
            floatOf(static_cast<std::uint32_t>(binade + minExponent - mantissaBits) << 23U);
        float magnitude = static_cast<float>(field - (binade << mantissaBits)) * step;
        if (field > maxCode)
            magnitude = floatOf(field == infinityCode ? 0x7f800000U : 0x7fc00000U);
        return floatOf(bitsOf(magnitude) | ((code & signBit) != 0 ? 0x80000000U : 0));
    }

    bool operator==(const Minifloat&) const = default;
};

[[nodiscard]] QUANTSCOPE_HOST_DEVICE constexpr Minifloat e4m3()
{
    return {3, 127 - 6, 0x80, 0x7e, 0x7f, 0, 448, 464};
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE constexpr Minifloat e5m2()
{
    return {2, 127 - 14, 0x80, 0x7b, 0x7e, 0x7c, 57344, 61440};
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE constexpr Minifloat e2m1()
{
    return {1, 127, 0x8, 0x7, 0x8, 0, 6, 7};
}

/// The least E8M0 number, a bare exponent, that is no smaller than `value`, which is not negative.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float powerOfTwoFrom(float value)
{
    return value <= 0x1p-127F ? 0x1p-127F : floatOf((bitsOf(value) + 0x7fffffU) & 0x7f800000U);
}

} // namespace quantscope
