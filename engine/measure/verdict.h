#pragma once

#include "engine/measure/deployment.h"
#include "engine/metrics/grading.h"

namespace quantscope {

constexpr std::string_view batchCaveat =
    "Its dynamic scales are shared by a batch, so an answer depends on the other samples in it.";

/// Returns the verdict of `gradeQuality()`, with sentences on the size and the speed added to its
/// reason. Those never change the grade.
[[nodiscard]] Verdict judgeExport(const std::optional<Comparison>& comparison,
                                  std::uint64_t floatBytes, std::uint64_t quantizedBytes,
                                  const std::optional<Latency>& latency);

} // namespace quantscope
