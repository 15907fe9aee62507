#pragma once

#include "engine/tensor/tensor.h"

namespace quantscope {

[[nodiscard]] bool holdsNonFinite(const Tensor& tensor);

/// Whether `actual` has NaN or infinity where `expected` is finite, or NaN where that is infinite,
/// as a masked logit is. If their shapes differ, the two are judged as wholes.
[[nodiscard]] bool addsNonFinite(const Tensor& expected, const Tensor& actual);

} // namespace quantscope
