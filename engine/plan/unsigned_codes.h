#pragma once

#include "engine/quant/quantizer.h"

namespace quantscope {

/// An int8 tensor as uint8. It dequantizes to the very same values.
[[nodiscard]] QuantizedTensor shiftedToUnsigned(QuantizedTensor quantized);
[[nodiscard]] QuantParams shiftedToUnsigned(QuantParams params);

} // namespace quantscope
