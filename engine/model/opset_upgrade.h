#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// `file` at `opset` or newer, computing the same. Inputs, outputs and metadata are kept, and so
/// are the outputs' names of every node but Upsample and Scatter, which are replaced.
[[nodiscard]] GraphFile upgradeOpset(GraphFile file, std::int64_t opset);

} // namespace quantscope
