#pragma once

#include "engine/export/layer_operands.h"

namespace quantscope {

/// As a MatMulNBits that computes in float32. `weight` is a matrix in blocks of `blockSize` along
/// the axis that the layer sums over.
void writeAsNBits(const LayerToWrite& written, const QuantizedTensor& weight,
                  std::int64_t blockSize);

} // namespace quantscope
