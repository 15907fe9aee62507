#pragma once

#include "engine/calibrate/calibration.h"

namespace quantscope {

/// Returns what can be shared of a calibration without giving a sample away: for each activation,
/// its exact range and a histogram whose bins no longer tell the values in them. The sampled rows
/// go, and so do the channels' ranges, which can be one sample's values. It is unset if there are
/// so few samples that even a histogram would describe them.
[[nodiscard]] std::optional<Calibration> digestOf(const Calibration& calibration);

} // namespace quantscope
