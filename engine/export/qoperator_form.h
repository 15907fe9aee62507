#pragma once

#include "engine/export/layer_operands.h"

namespace quantscope {

/// As QLinearConv, QLinearMatMul or QGemm; as ConvInteger or MatMulInteger where its activations
/// are dynamic, or for a Gemm in a dialect without QGemm; as a Gather of codes. `result` is null
/// where the plan leaves that in float.
void writeAsOperator(const LayerToWrite& written, const ActivationParams* result);

} // namespace quantscope
