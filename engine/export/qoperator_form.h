#pragma once

#include "engine/export/layer_operands.h"

namespace quantscope {

/// As QLinearConv, QLinearMatMul or QGemm; or as ConvInteger or MatMulInteger where its activations
/// are dynamic, and for a Gemm in a dialect without QGemm. `result` is null where the plan leaves
/// that in float.
void writeAsOperator(const LayerToWrite& written, const ActivationParams* result);

/// As DynamicQuantizeLSTM, with the weights of the input and of the state.
void writeIntegerLstm(const LayerToWrite& written, const std::array<QuantizedTensor, 2>& weights);

} // namespace quantscope
