#pragma once

#include "engine/model/graph.h"

#include <unordered_map>

namespace quantscope {

/// What ONNX's checker finds wrong with `file`, in one line; nothing if it passes.
[[nodiscard]] std::optional<std::string> checkerComplaint(const GraphFile& file);

/// The element type of each value of the main graph, as far as ONNX's inference can tell.
[[nodiscard]] std::unordered_map<std::string, DType> inferTypes(const GraphFile& file);

} // namespace quantscope
