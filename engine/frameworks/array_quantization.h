#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// One array, quantized outside any model.
struct ArrayRequest {
    Scheme scheme; ///< Channels and blocks need their axis, but those that a format implies run
                   ///< along the last.
    Convention convention = Convention::Onnx;
    std::optional<Tensor> scales; ///< Of the first stage. Unset: its range method chooses them.
    std::optional<Tensor> zeroPoints;
};

struct ArrayResult {
    QuantizedTensor quantized; ///< By the last stage.
    Tensor dequantized; ///< float32; under Model Optimizer's convention, of the input's type.
    ErrorStats stats;   ///< Clipping is not counted.

    /// `codes`, `packed`, `scale`, `zero_point` and `dequantized`, and `global_scale` for NVFP4, in
    /// types that NumPy has.
    [[nodiscard]] std::vector<NamedTensor> arrays() const;
};

/// float64 is first narrowed to float32.
[[nodiscard]] ArrayResult quantizeArray(const Tensor& array, const ArrayRequest& request,
                                        const Backend& backend, const Job& job = {});

} // namespace quantscope
