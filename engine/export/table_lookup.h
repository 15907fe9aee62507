#pragma once

#include "engine/export/layer_operands.h"

namespace quantscope {

/// Writes a Gather so that only the entries which it looks up get dequantized, in the way that
/// `LayerPlan::lookup` names.
void writeLookup(const LayerToWrite& written, const QuantizedTensor& table);

} // namespace quantscope
