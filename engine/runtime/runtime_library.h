#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

[[nodiscard]] OrtLibrary bundledLibrary();

/// `place` is as `RuntimeChoice::library`. Throws if it leads to no ONNX Runtime that will do.
[[nodiscard]] OrtLibrary openLibrary(const Path& place);

/// The entries of `folder` whose names start with `prefix`, in order. None if it cannot be read.
[[nodiscard]] std::vector<Path> entriesStartingWith(const Path& folder, std::string_view prefix);

/// Throws unless the file is a whole shared library that names the function. Loading runs a
/// library's code, and the loader crashes on one that was cut short.
void requireLibraryWith(const Path& path, std::string_view kind, std::string_view function);

} // namespace quantscope
