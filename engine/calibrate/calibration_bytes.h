#pragma once

#include "engine/calibrate/calibration.h"

namespace quantscope {

/// Returns the array `calibration` of a project. It is a sequence of little-endian lists, each a
/// 64-bit count and that many items. The first holds the number of samples, as int64. Eight follow
/// for each activation, in float32 unless stated:
///
/// 1. its name, in bytes;
/// 2. its channel axis, rank and number of non-finite values, in int64;
/// 3. its histogram, with each bin's least and greatest value, and a uint64 count;
/// 4. each channel's least value;
/// 5. its greatest;
/// 6. for each sampled row, the least value of its batch;
/// 7. the greatest;
/// 8. the sampled rows, with a value for each channel.
///
/// The array `histograms` has lists 4 to 8 empty. Its bins give their bounds or their middle in
/// place of real values, except at the range's ends and for a value that occurs eight times.
[[nodiscard]] std::string encodeCalibration(const Calibration& calibration);

/// Every scheme gets the same scales from the result as from what was encoded. Throws on damaged
/// bytes.
[[nodiscard]] Calibration decodeCalibration(std::string_view bytes);

} // namespace quantscope
