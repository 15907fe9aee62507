#pragma once

#include "engine/base/input_file.h"

#include <string>

namespace quantscope {

/// The file as UTF-8, with a line feed for every line ending and no byte order mark. Throws unless
/// it is UTF-8, or UTF-16 with a byte order mark.
[[nodiscard]] std::string readTextFile(const Path& path);

[[nodiscard]] std::string fromUtf32(std::string_view bytes, bool isBigEndian);

} // namespace quantscope
