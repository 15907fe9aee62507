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
    MxFp8,
    // ggml's types, from the most bits to the fewest.
    F16,
    Bf16,
    Q80,
    Q6K,
    Q51,
    Q50,
    Q5K,
    Q41,
    Q40,
    Q4K,
    Iq4Nl,
    GgmlNvFp4,
    Iq4Xs,
    GgmlMxFp4,
    Q3K,
    Iq3S,
    Iq3Xxs,
    Q2K,
    Iq2S,
    Iq2Xs,
    Iq2Xxs,
    Tq20,
    Iq1M,
    Tq10,
    Iq1S,
    Q10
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
    std::size_t blockBytes = 0; ///< Not 0 for ggml's types, whose blocks hold their own scales.
    bool hasOwnCodes = false;   ///< Of those: whether each value has a code among rising levels.

    [[nodiscard]] constexpr bool isGgml() const { return blockBytes > 0; }
    [[nodiscard]] constexpr bool isFloat() const { return grid.mantissaBits > 0; }
    [[nodiscard]] constexpr bool isByteInteger() const { return bits == 8 && !isFloat(); }
};

/// The formats of ONNX models, in the order that users are offered them.
[[nodiscard]] std::span<const FormatInfo> formats();
/// Those of GGUF files, likewise. Only engine/gguf rounds to them, and no Backend does.
[[nodiscard]] std::span<const FormatInfo> ggmlFormats();
/// Null if no format has that name. Two names are in both lists, and mean ONNX's format here.
[[nodiscard]] const FormatInfo* formatNamed(std::string_view name);
[[nodiscard]] const FormatInfo& infoOf(Format format);

/// For a float format, the number of codes on each side of zero.
[[nodiscard]] CodeRange fullCodeRange(Format format);

} // namespace quantscope
