#include "engine/quant/format.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

constexpr FormatInfo ggmlType(Format format, std::string_view name, int bits, std::int64_t values,
                              std::size_t bytes, bool hasOwnCodes = false)
{
    return {format, name,  DType::UInt8, bits, true, {}, ScaleKind::Float32,
            values, bytes, hasOwnCodes};
}

constexpr auto firstOfGgml = static_cast<std::size_t>(Format::F16);

constexpr std::array<FormatInfo, 42> formatTable{{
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
    ggmlType(Format::F16, "f16", 16, 1, 2),
    ggmlType(Format::Bf16, "bf16", 16, 1, 2),
    ggmlType(Format::Q80, "q8_0", 8, 32, 34, true),
    ggmlType(Format::Q6K, "q6_k", 6, 256, 210, true),
    ggmlType(Format::Q51, "q5_1", 5, 32, 24, true),
    ggmlType(Format::Q50, "q5_0", 5, 32, 22, true),
    ggmlType(Format::Q5K, "q5_k", 5, 256, 176, true),
    ggmlType(Format::Q41, "q4_1", 4, 32, 20, true),
    ggmlType(Format::Q40, "q4_0", 4, 32, 18, true),
    ggmlType(Format::Q4K, "q4_k", 4, 256, 144, true),
    ggmlType(Format::Iq4Nl, "iq4_nl", 4, 32, 18, true),
    ggmlType(Format::GgmlNvFp4, "nvfp4", 4, 64, 36),
    ggmlType(Format::Iq4Xs, "iq4_xs", 4, 256, 136, true),
    ggmlType(Format::GgmlMxFp4, "mxfp4", 4, 32, 17),
    ggmlType(Format::Q3K, "q3_k", 3, 256, 110, true),
    ggmlType(Format::Iq3S, "iq3_s", 3, 256, 110),
    ggmlType(Format::Iq3Xxs, "iq3_xxs", 3, 256, 98),
    ggmlType(Format::Q2K, "q2_k", 2, 256, 84, true),
    ggmlType(Format::Iq2S, "iq2_s", 2, 256, 82),
    ggmlType(Format::Iq2Xs, "iq2_xs", 2, 256, 74),
    ggmlType(Format::Iq2Xxs, "iq2_xxs", 2, 256, 66),
    ggmlType(Format::Tq20, "tq2_0", 2, 256, 66),
    ggmlType(Format::Iq1M, "iq1_m", 1, 256, 56),
    ggmlType(Format::Tq10, "tq1_0", 1, 256, 54),
    ggmlType(Format::Iq1S, "iq1_s", 1, 256, 50),
    ggmlType(Format::Q10, "q1_0", 1, 128, 18),
}};

} // namespace

std::span<const FormatInfo> formats()
{
    return std::span(formatTable).subspan(1, firstOfGgml - 1);
}

std::span<const FormatInfo> ggmlFormats()
{
    return std::span(formatTable).subspan(firstOfGgml);
}

const FormatInfo* formatNamed(std::string_view name)
{
    const auto* found = std::ranges::find(formatTable, name, &FormatInfo::name);
    return found != formatTable.end() ? found : nullptr;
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
