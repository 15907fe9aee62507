#pragma once

#include "engine/base/versions.h"

namespace quantscope {

[[nodiscard]] LibraryVersion plotLibrary();

} // namespace quantscope
