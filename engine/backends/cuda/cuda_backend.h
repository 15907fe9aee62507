#pragma once

#include "engine/backends/offloading_backend.h"

namespace quantscope {

struct CudaLimits {
    /// For tensors that stay on the device. Unset: half of the memory that is free at the start.
    std::optional<std::size_t> residentBytes;

    /// Work goes through in chunks of at most this many elements, two at a time. A multiple of 4.
    std::size_t chunkElements = std::size_t{1} << 24U;
};

/// Why the first CUDA device cannot be used, as a clause; nothing if it can.
[[nodiscard]] std::optional<std::string> whyNoCuda();

/// Throws if `whyNoCuda()`. It takes no memory on the device before its first work.
[[nodiscard]] std::shared_ptr<const GpuBackend> makeCudaBackend(const CudaLimits& limits = {});

} // namespace quantscope
