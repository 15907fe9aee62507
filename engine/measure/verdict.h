#pragma once

#include "engine/measure/deployment.h"
#include "engine/metrics/comparison.h"

namespace quantscope {

/// Whether the quantized model is worth using: its task's own grade, lowered where it is not
/// smaller or is slower. What has not been measured is said to be so. docs/tasks.md has the
/// thresholds.
[[nodiscard]] Verdict judgeExport(const std::optional<Comparison>& comparison,
                                  std::uint64_t floatBytes, std::uint64_t quantizedBytes,
                                  const std::optional<Latency>& latency);

} // namespace quantscope
