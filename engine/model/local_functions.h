#pragma once

#include <onnx/onnx_pb.h>

namespace quantscope {

/// Replaces each call of one of the model's own functions with that function's nodes. It throws
/// what ONNX's library does.
void inlineLocalFunctions(onnx::ModelProto& model);

} // namespace quantscope
