#pragma once

// ONNX Runtime's optimizer breaks some valid graphs. Each of these passes keeps it off one kind,
// and none changes a value.

#include "engine/plan/target_profile.h"

namespace quantscope {

/// The optimizer takes every quantizer for one of 8 bits per tensor: it drops a Relu before one,
/// moves it above a MaxPool that has no kernel for it, and merges it with one before it.
void fenceUnusualQuantizers(const PassInput& input, Plan& plan);

/// Between two quantizers it would run a Softmax, an interpolating Resize or an irregular pool on
/// codes, with another result.
void fenceNodesThatDifferOnCodes(const PassInput& input, Plan& plan);

/// For a layer that is planned to compute in float, it would build an integer kernel that fails,
/// computes something else, or quantizes a weight that the user has left in float.
void fenceInputsOfFloatLayers(const PassInput& input, Plan& plan);

/// It would merge an integer MatMul and the Add after it into a float Gemm. A Sum adds as well.
void keepMatMulsApartFromAdds(const PassInput& input, Plan& plan);

/// It would turn a dequantized weight and its product into a MatMulNBits that rounds the input to
/// int8, returns garbage for blocks of more than 256, and fails to load inside a subgraph.
void keepWeightsOutOfMatMulNBits(const PassInput& input, Plan& plan);

/// For a target whose files others may optimize, and which therefore gets as few fences as will do.
/// It fences only what ONNX Runtime's optimizer would compute wrongly without an error: scales
/// along the axis that a product sums over, very long blocks, and a Relu before a quantizer that
/// does not clamp as it does.
void fenceSilentFaults(const PassInput& input, Plan& plan);

} // namespace quantscope
