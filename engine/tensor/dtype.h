#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace quantscope {

/// Element types, numbered as in ONNX. Types not named here keep their ONNX number.
enum class DType : std::int32_t {
    Undefined = 0,
    Float32 = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Float16 = 10,
    Float64 = 11,
    UInt32 = 12,
    UInt64 = 13,
    BFloat16 = 16,
    Float8E4M3 = 17,
    Float8E5M2 = 19,
    UInt4 = 21,
    Int4 = 22,
    Float4E2M1 = 23,
    Float8E8M0 = 24,
    UInt2 = 25,
    Int2 = 26,
};

/// 0 for strings and for types unknown to this release.
[[nodiscard]] std::size_t bitWidth(DType type);
[[nodiscard]] std::string_view nameOf(DType type);

[[nodiscard]] constexpr bool isFloating(DType type)
{
    return type == DType::Float32 || type == DType::Float16 || type == DType::BFloat16
        || type == DType::Float64;
}

/// The types that back ends take as input: each widens to float32 without loss.
[[nodiscard]] constexpr bool isQuantizable(DType type)
{
    return isFloating(type) && type != DType::Float64;
}

template <typename T>
[[nodiscard]] consteval DType dtypeOf()
{
    if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
    else if constexpr (sizeof(T) == 1)
        return std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
    else if constexpr (sizeof(T) == 2)
        return std::is_signed_v<T> ? DType::Int16 : DType::UInt16;
    else if constexpr (sizeof(T) == 4)
        return std::is_signed_v<T> ? DType::Int32 : DType::UInt32;
    else
        return std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
}

[[nodiscard]] float fromFloat16(std::uint16_t bits);
[[nodiscard]] inline float fromBFloat16(std::uint16_t bits)
{
    return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

/// Both round to nearest, ties to even.
[[nodiscard]] std::uint16_t toFloat16(float value);
[[nodiscard]] std::uint16_t toBFloat16(float value);

} // namespace quantscope
