#pragma once

// ONNX Runtime's CPU provider computes most float16 nodes in float32, and drops the casts between
// them. That hides their rounding, and their overflow.

#include "engine/model/graph.h"

#include <unordered_map>

namespace quantscope {

constexpr float greatestFloat16 = 65504;
constexpr float leastNormalFloat16 = 0x1p-14F;

/// Whether any node of the normalized graph has a float16 result.
[[nodiscard]] bool computesInFloat16(const GraphFile& file);

/// Rewrites the graph in float32, with a rounding after each node that had a float16 result. Inside
/// a node it computes in float32, as most GPU kernels do. The values keep their names. Returns, by
/// those, the names that they have before the rounding.
///
/// The graph must be normalized. One whose own inputs or outputs are float16 is left as it is.
std::unordered_map<std::string, std::string> spellOutFloat16(GraphFile& file);

} // namespace quantscope
