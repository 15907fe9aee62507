#pragma once

#include "engine/base/input_file.h"

#include <memory>

namespace quantscope {

/// Makes a hidden folder in `parent`, which is removed with all that it holds when the result goes.
/// The first time for each `parent`, it also removes those that killed processes have left there.
/// Null, with errno set, if it cannot be made.
[[nodiscard]] std::shared_ptr<const Path> makeScratchFolder(const Path& parent);

} // namespace quantscope
