#pragma once

#include "engine/base/job.h"

#include <span>

namespace quantscope {

/// The CRC-32 of `bytes`, carried on from the sum of the bytes before them.
[[nodiscard]] std::uint32_t checksumOf(std::span<const std::byte> bytes, std::uint32_t before = 0,
                                       const Job& job = {});

} // namespace quantscope
