#include "engine/tensor/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace quantscope {
namespace {

struct Facts {
    std::string_view name;
    std::size_t bits;
};

/// Indexed by ONNX's type number.
constexpr std::array<Facts, 27> typeTable{{
    {"undefined", 0},      {"float32", 32},     {"uint8", 8},          {"int8", 8},
    {"uint16", 16},        {"int16", 16},       {"int32", 32},         {"int64", 64},
    {"string", 0},         {"bool", 8},         {"float16", 16},       {"float64", 64},
    {"uint32", 32},        {"uint64", 64},      {"complex64", 64},     {"complex128", 128},
    {"bfloat16", 16},      {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},        {"int4", 4},           {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},        {"int2", 2},
}};

const Facts& factsOf(DType type)
{
    const auto index = static_cast<std::size_t>(type);
    return typeTable[index < typeTable.size() ? index : 0];
}

} // namespace

std::size_t bitWidth(DType type)
{
    return factsOf(type).bits;
}

std::string_view nameOf(DType type)
{
    return factsOf(type).name;
}

float fromFloat16(std::uint16_t bits)
{
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t shifted = (bits & 0x7fffU) << 13U;
    if ((bits & 0x7c00U) == 0x7c00U)
        return std::bit_cast<float>(sign | 0x7f800000U | shifted);
    // The product moves the exponent's bias from 15 to 127 and normalizes subnormals.
    const float magnitude = std::bit_cast<float>(shifted) * 0x1p112F;
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(magnitude));
}

std::uint16_t toFloat16(float value)
{
    const std::uint32_t sign = std::signbit(value) ? 0x8000U : 0U;
    const float magnitude = std::abs(value);
    if (std::isnan(value))
        return static_cast<std::uint16_t>(sign | 0x7e00U);
    if (magnitude >= 65520.0F)
        return static_cast<std::uint16_t>(sign | 0x7c00U);
    // Counted in units of the last place, a carry runs on into the exponent by itself.
    const int exponent = magnitude == 0 ? -14 : std::max(std::ilogb(magnitude), -14);
    const auto units = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    return static_cast<std::uint16_t>(sign
                                      | static_cast<unsigned>(((exponent + 14) << 10) + units));
}

std::uint16_t toBFloat16(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value))
        return static_cast<std::uint16_t>((bits >> 16U) | 0x40U);
    return static_cast<std::uint16_t>((bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U);
}

} // namespace quantscope
