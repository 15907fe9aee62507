#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// ONNX Runtime's optimizer and its model builder hide weights in operators of their own. This
/// spells each such node out as the layers that it stands for, under its own name, so that they can
/// be quantized in every form. The runtime fuses again whatever stays float.
///
/// It handles Attention, EmbedLayerNormalization, FusedConv, FusedGemm, FusedMatMul, and an Einsum
/// that multiplies by a constant matrix. A node that it does not understand is left as it is.
void unfuseLayers(GraphFile& file);

} // namespace quantscope
