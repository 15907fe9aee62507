#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

[[nodiscard]] OrtLibrary bundledLibrary();

/// `place` is as `RuntimeChoice::library`. Throws if it leads to no ONNX Runtime that will do.
[[nodiscard]] OrtLibrary openLibrary(const Path& place);

/// The entries of `folder` whose names start with `prefix`, in order. None if it cannot be read.
[[nodiscard]] std::vector<Path> entriesStartingWith(const Path& folder, std::string_view prefix);

} // namespace quantscope
