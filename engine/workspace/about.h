#pragma once

#include "engine/base/versions.h"

namespace quantscope {

/// "0.1.0".
[[nodiscard]] std::string productVersion();

/// The libraries that the engine is built on.
[[nodiscard]] std::vector<LibraryVersion> engineLibraries();

/// What `--version` prints: the product on the first line, then the engine's libraries with those
/// that the program adds, and the devices. It has no line break at its end.
[[nodiscard]] std::string versionReport(const std::vector<LibraryVersion>& programLibraries = {});

} // namespace quantscope
