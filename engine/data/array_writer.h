#pragma once

#include "engine/base/staged_output.h"
#include "engine/tensor/tensor.h"

namespace quantscope {

/// Writes an uncompressed .npz file, whose bytes depend on the arrays alone. NumPy must have their
/// types.
void writeNpz(const std::vector<NamedTensor>& arrays, StagedOutput& output);

} // namespace quantscope
