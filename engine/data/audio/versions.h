#pragma once

#include "engine/base/versions.h"

namespace quantscope {

[[nodiscard]] std::vector<LibraryVersion> audioLibraries();

} // namespace quantscope
