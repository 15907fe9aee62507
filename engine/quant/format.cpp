#include "engine/quant/format.h"

#include "engine/base/error.h"

#include <array>

namespace quantscope {
namespace {

constexpr std::array<FormatInfo, 16> formatTable{{
    {Format::None, "none", DType::Float32, 32, true},
    {Format::Int8, "int8", DType::Int8, 8, true},
    {Format::UInt8, "uint8", DType::UInt8, 8, false},
    {Format::Int4, "int4", DType::Int4, 4, true},
    {Format::UInt4, "uint4", DType::UInt4, 4, false},
    {Format::Int2, "int2", DType::Int2, 2, true},
    {Format::UInt2, "uint2", DType::UInt2, 2, false},
    {Format::Int16, "int16", DType::Int16, 16, true},
    {Format::UInt16, "uint16", DType::UInt16, 16, false},
    {Format::Int32, "int32", DType::Int32, 32, true},
    {Format::Fp8E4M3, "fp8e4m3", DType::Float8E4M3, 8, true, e4m3()},
    {Format::Fp8E5M2, "fp8e5m2", DType::Float8E5M2, 8, true, e5m2()},
    {Format::Fp4, "fp4", DType::Float4E2M1, 4, true, e2m1()},
    {Format::NvFp4, "nvfp4", DType::Float4E2M1, 4, true, e2m1(), ScaleKind::Fp8, 16},
    {Format::MxFp4, "mxfp4", DType::Float4E2M1, 4, true, e2m1(), ScaleKind::PowerOfTwo, 32},
    {Format::MxFp8, "mxfp8", DType::Float8E4M3, 8, true, e4m3(), ScaleKind::PowerOfTwo, 32},
}};

} // namespace

std::span<const FormatInfo> formats()
{
    return std::span(formatTable).subspan(1);
}

const FormatInfo& infoOf(Format format)
{
    return formatTable.at(static_cast<std::size_t>(format));
}

CodeRange fullCodeRange(Format format)
{
    if (format == Format::None)
        throw badInput("The scheme 'none' has no codes.");
    const FormatInfo& info = infoOf(format);
    if (info.isFloat())
        return {-info.grid.maxCode, info.grid.maxCode};
    const auto highest =
        static_cast<std::int32_t>((std::int64_t{1} << (info.bits - (info.isSigned ? 1 : 0))) - 1);
    return {info.isSigned ? -highest - 1 : 0, highest};
}

} // namespace quantscope
