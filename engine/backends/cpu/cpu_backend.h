#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// Vectorized and threaded, with the best instruction set that this machine has.
[[nodiscard]] std::shared_ptr<const Backend> makeCpuBackend();

/// One back end for each instruction set that this machine has, the best first.
[[nodiscard]] std::vector<std::shared_ptr<const Backend>> makeCpuBackendPerInstructionSet();

} // namespace quantscope
