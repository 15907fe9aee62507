#pragma once

#include "engine/diagnose/schedule.h"
#include "engine/diagnose/trials.h"

namespace quantscope {

/// The places of up to `count` layers that do the most harm under `schemes`, the worst first.
///
/// It quantizes stretches of layers alone, keeps the more harmful half of them and halves those,
/// until single layers are left. That takes `count` runs for each doubling of the model's depth.
[[nodiscard]] std::vector<std::size_t> findWorstLayers(const Trials& trials,
                                                       const std::vector<LayerSchemes>& schemes,
                                                       std::size_t count, Schedule& schedule);

/// The runs that this takes.
[[nodiscard]] double runsToScreen(std::size_t layers, std::size_t count);

} // namespace quantscope
