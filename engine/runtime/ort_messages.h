#pragma once

// ONNX Runtime's errors are written for its own developers, with source paths and C++ signatures.

#include "engine/model/graph.h"

#include <optional>
#include <string>
#include <string_view>

namespace quantscope {

/// What `raw` tells a user, in whole sentences on one line.
[[nodiscard]] std::string plainMessage(std::string_view raw);

/// Returns sentences to add to a refusal of `graph` if it uses bfloat16, since ONNX Runtime's own
/// message does not name the type. Otherwise it returns nothing.
[[nodiscard]] std::string adviceOnTypes(const Graph& graph);

/// If `raw` refuses a model's opset or file format as too new: one sentence that says so, and what
/// to do. `runtime` is the library's name and version. With `hasNewCodes`, a scheme is the cause.
[[nodiscard]] std::optional<std::string> explainTooNew(std::string_view raw,
                                                       std::string_view runtime, bool hasNewCodes);

} // namespace quantscope
