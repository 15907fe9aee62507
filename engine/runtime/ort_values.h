#pragma once

#include "engine/runtime/ort_api.h"
#include "engine/tensor/tensor.h"

namespace quantscope {

/// ONNX Runtime only reads the values that it is given, so numbers are not copied.
[[nodiscard]] Ort::Value borrow(const Tensor& tensor);

/// A map gives its values by rising key, a sequence of maps a row for each, and any other sequence
/// all its elements in one vector.
[[nodiscard]] Tensor adopt(Ort::Value value);

/// The type of the tensor that `adopt()` makes of such a value; Undefined if it cannot.
[[nodiscard]] DType elementTypeOf(const Ort::TypeInfo& type);

} // namespace quantscope
