#pragma once

// ONNX Runtime's errors are written for its own developers, with source paths and C++ signatures.

#include <optional>
#include <string>
#include <string_view>

namespace quantscope {

/// What `raw` tells a user, in whole sentences on one line.
[[nodiscard]] std::string plainMessage(std::string_view raw);

/// If `raw` refuses a model's opset or file format as too new: one sentence that says so, and what
/// to do. `runtime` is the library's name and version. With `hasNewCodes`, a scheme is the cause.
[[nodiscard]] std::optional<std::string> explainTooNew(std::string_view raw,
                                                       std::string_view runtime, bool hasNewCodes);

} // namespace quantscope
