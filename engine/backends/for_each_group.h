#pragma once

#include "engine/base/job.h"
#include "engine/quant/grouping.h"

namespace quantscope {

/// One group's values side by side as float32: in the tensor itself where they lie so, and
/// otherwise in `buffer`.
[[nodiscard]] std::span<const float> valuesOf(const Tensor& tensor, const GroupExtent& extent,
                                              std::vector<float>& buffer);

/// Calls `visit(group, values)` for every group, from several threads, with the group's values
/// side by side as float32. For searches, which read a group many times.
void forEachGroup(const Tensor& tensor, const Grouping& grouping, const Job& job,
                  const std::function<void(std::size_t, std::span<const float>)>& visit);

} // namespace quantscope
