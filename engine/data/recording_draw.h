#pragma once

#include <cstddef>
#include <vector>

namespace quantscope {

/// Returns the most windows that a recording gives to a draw of `wanted`, as long as others have
/// any left.
[[nodiscard]] std::size_t mostWindowsDrawn(std::size_t wanted);

/// Shares `wanted` windows among recordings that have these numbers of them. Each is taken whole
/// in its turn, unless it is too long for that, since only whole recordings fit their transcripts.
[[nodiscard]] std::vector<std::size_t> shareWindows(const std::vector<std::size_t>& counts,
                                                    std::size_t wanted);

} // namespace quantscope
