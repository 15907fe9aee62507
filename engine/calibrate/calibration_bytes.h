#pragma once

#include "engine/calibrate/calibration.h"

namespace quantscope {

/// As docs/formats.md lays it out.
[[nodiscard]] std::string encodeCalibration(const Calibration& calibration);

/// Every scheme gets the same scales from the result as from what was encoded. Throws on damaged
/// bytes.
[[nodiscard]] Calibration decodeCalibration(std::string_view bytes);

} // namespace quantscope
