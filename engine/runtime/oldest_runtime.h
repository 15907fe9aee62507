#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Returns the oldest ONNX Runtime whose CPU provider runs the file, such as "1.22". It names none
/// before 1.15, which is the oldest that exports have been tried on. It is empty for a file that
/// holds a type or an operator for which no version has a kernel.
[[nodiscard]] std::string oldestRuntimeFor(const GraphFile& file);

} // namespace quantscope
