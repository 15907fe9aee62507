#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// Plain loops over `arithmetic.h`: slow, and the standard that the others are tested against.
[[nodiscard]] std::shared_ptr<const Backend> makeReferenceBackend();

} // namespace quantscope
