#pragma once

// The size of a plan's export, to within a few percent, without building it.

#include "engine/plan/plan.h"

namespace quantscope {

/// Every layer by its place, with those that share a weight in one group.
[[nodiscard]] std::vector<std::vector<std::size_t>> groupsSharingWeights(const Model& model);

/// Of one such group's weights and quantizers.
[[nodiscard]] double estimateBytes(const Model& model, const Plan& plan,
                                   const std::vector<std::size_t>& group);

/// Of all but the layers' weights, which no plan changes.
[[nodiscard]] double bytesBesideWeights(const Model& model);

/// Of the whole export.
[[nodiscard]] std::uint64_t estimateBytes(const Model& model, const Plan& plan);

} // namespace quantscope
