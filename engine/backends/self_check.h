#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// Throws unless the two give the same codes, scales and counts. Its tensors reach every kernel of
/// the CUDA back end, for each type of input.
void checkAgainst(const Backend& trusted, const Backend& tried);

} // namespace quantscope
