#pragma once

#include "engine/tensor/tensor.h"

namespace quantscope {

/// Of two float32 matrices, on one thread. The bundled ONNX Runtime computes it, since that picks
/// its kernels by the CPU.
[[nodiscard]] Tensor matrixProduct(const Tensor& left, bool transposesLeft, const Tensor& right,
                                   bool transposesRight);

} // namespace quantscope
