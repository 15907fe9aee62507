#pragma once

#include "engine/export/layer_operands.h"

namespace quantscope {

/// As a MatMulNBits that computes on integers if the plan quantizes its input. `weight` is a matrix
/// in blocks along the axis that the layer sums over.
void writeAsNBits(const LayerToWrite& written, const QuantizedTensor& weight);

/// Stores a matrix as MatMulNBits reads it: unsigned codes by row and block, their scales, and
/// their zero points unless those are all the middle code. `isByRow` says that its blocks run along
/// rows.
[[nodiscard]] const GraphBuilder::Weight& storeForNBits(const LayerToWrite& written,
                                                        const QuantizedTensor& weight,
                                                        bool isByRow);

} // namespace quantscope
