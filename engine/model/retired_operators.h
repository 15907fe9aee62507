#pragma once

// The experimental operators that left ONNX with opset 10. ONNX Runtime runs them up to opset 9.

#include "engine/model/graph_index.h"

namespace quantscope {

/// The first opset without them.
constexpr std::int64_t retirementOpset = 10;

[[nodiscard]] bool isRetiredOperator(const Node& node);

/// Writes them with standard operators of `opset`, which is below `retirementOpset`. A DynamicSlice
/// is left as it is: it is the Slice of later opsets.
void spellOutRetiredOperators(Graph& graph, std::int64_t opset, NamePool& names);

} // namespace quantscope
