#pragma once

// Includes protobuf, so nothing outside engine/model may include this.

#include <onnx/onnx_pb.h>

namespace quantscope {

/// Protobuf's own limit, which ONNX Runtime loads under, allows a little more than this.
constexpr std::size_t maxSubgraphDepth = 30;

/// With local functions counted at each call.
constexpr std::size_t maxNodes = 5'000'000;

/// Throws if the model is past one of these, or its functions call themselves, before anything is
/// inlined.
void requireWithinLimits(const onnx::ModelProto& model);

} // namespace quantscope
