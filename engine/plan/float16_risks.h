#pragma once

#include "engine/calibrate/value_extents.h"
#include "engine/plan/float_types.h"
#include "engine/runtime/true_float16.h"

namespace quantscope {

/// A value beyond this counts as near overflow, since other data may well reach further.
constexpr float nearFloat16Overflow = greatestFloat16 / 4;

/// Finds the nodes that float16 would endanger, whatever the recipe. `file` is the model's graph
/// with its masks clamped, and `extents` are its values'. Unless those are from real data, the
/// patterns that often overflow stay in float32 as well.
[[nodiscard]] FloatTypes findFloat16Risks(const GraphFile& file, const ValueExtents& extents,
                                          bool isRealData);

} // namespace quantscope
