#pragma once

#include "engine/base/input_file.h"

#include <initializer_list>
#include <vector>

namespace quantscope {

/// What lies directly in `folder` and is not hidden, in natural order: 2 before 10.
[[nodiscard]] std::vector<Path> entriesOf(const Path& folder);

/// In any letter case; `extensions` are lower-case, with their dots.
[[nodiscard]] bool hasExtension(const Path& path,
                                std::initializer_list<std::string_view> extensions);

[[nodiscard]] bool isFolder(const Path& path);

} // namespace quantscope
