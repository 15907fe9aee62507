#pragma once

#include <cstddef>
#include <vector>

namespace quantscope {

/// Returns the place of the sample that is drawn at turn `turn`, of `total` samples.
///
/// The turns from 0 to `total - 1` draw every sample once. However few are drawn, they are spread
/// evenly over the set, and follow no period that the data might have too. The order is the same
/// in every run, and starts with the first sample.
[[nodiscard]] std::size_t drawnPlace(std::size_t turn, std::size_t total);

/// Returns the places of the first `wanted` samples to be drawn, or of all, in ascending order.
[[nodiscard]] std::vector<std::size_t> drawnPlaces(std::size_t wanted, std::size_t total);

} // namespace quantscope
