#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

/// ONNX Runtime only reads the values that it is given, so numbers are not copied.
[[nodiscard]] Owned<OrtValue> borrow(const OrtLibrary& ort, const Tensor& tensor);

/// A map gives its values by rising key, a sequence of maps a row for each, and any other sequence
/// all its elements in one vector.
[[nodiscard]] Tensor adopt(const OrtLibrary& ort, Owned<OrtValue> value);

/// The type of the tensor that `adopt()` makes of such a value; Undefined if it cannot.
[[nodiscard]] DType elementTypeOf(const OrtLibrary& ort, const OrtTypeInfo* type);

} // namespace quantscope
