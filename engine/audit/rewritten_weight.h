#pragma once

#include "engine/quant/quantizer.h"

namespace quantscope {

/// A float weight, brought into the form in which some tool has quantized it.
struct RewrittenWeight {
    Tensor values;
    bool isRotated = false; ///< Its channels have been rescaled in any case.
    double sqnrDb = 0;      ///< Of the stored weight against `values`.
};

/// Smoothing and equalizing scale a matrix's rows and columns, and a rotation mixes the channels
/// along `reductionAxis`. This finds the gains, with `BlockRotation` or without, that bring
/// `matrix` nearest to `stored`, which has its shape. Nothing unless they remove most of the
/// difference.
[[nodiscard]] std::optional<RewrittenWeight> findRewriting(const Tensor& matrix,
                                                           std::size_t reductionAxis,
                                                           const QuantizedTensor& stored);

} // namespace quantscope
