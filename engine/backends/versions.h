#pragma once

#include "engine/base/versions.h"

namespace quantscope {

[[nodiscard]] std::vector<LibraryVersion> backendLibraries();

} // namespace quantscope
