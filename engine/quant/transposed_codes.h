#pragma once

#include "engine/quant/quantizer.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {

/// The transposed matrix, also of 4-bit integers. Nothing for a type that ONNX Runtime's Transpose
/// does not take.
[[nodiscard]] inline std::optional<Tensor> transposedCodes(const Tensor& matrix)
{
    if (isConvertible(matrix.dtype()))
        return transpose(matrix);
    if (matrix.dtype() != DType::Int4 && matrix.dtype() != DType::UInt4)
        return std::nullopt;
    const Tensor codes = transpose(Tensor::from(matrix.shape(), unpackCodes(matrix)));
    return packCodes(matrix.dtype() == DType::Int4 ? Format::Int4 : Format::UInt4, codes.shape(),
                     codes.values<std::int32_t>());
}

} // namespace quantscope
