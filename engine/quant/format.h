#pragma once

#include "engine/quant/arithmetic.h"
#include "engine/tensor/dtype.h"

#include <span>
#include <string_view>

namespace quantscope {

enum class Format {
    None,
    Int8,
    UInt8,
    Int4,
    UInt4,
    Int2,
    UInt2,
    Int16,
    UInt16,
    Int32,
    Fp8E4M3,
    Fp8E5M2,
    Fp4,
    NvFp4,
    MxFp4,
    MxFp8
};

struct FormatInfo {
    Format format;
    std::string_view name;
    DType storage;
    int bits;
    bool isSigned;
    Minifloat grid;
    ScaleKind scaleKind = ScaleKind::Float32;
    std::int64_t blockSize = 0; ///< Not 0 where the format is defined for blocks of one size.

    [[nodiscard]] constexpr bool isFloat() const { return grid.mantissaBits > 0; }
    [[nodiscard]] constexpr bool isByteInteger() const { return bits == 8 && !isFloat(); }
};

/// Every format but `None`, in the order that users are offered them.
[[nodiscard]] std::span<const FormatInfo> formats();
[[nodiscard]] const FormatInfo& infoOf(Format format);

/// For a float format, the number of codes on each side of zero.
[[nodiscard]] CodeRange fullCodeRange(Format format);

} // namespace quantscope
