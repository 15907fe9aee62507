#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// See `TargetProfile::layerTime`. It is the same on every machine, so it only ranks choices.
[[nodiscard]] double ortLayerTime(const Model& model, const Plan& plan, std::size_t place,
                                  const LayerWork& work);

} // namespace quantscope
