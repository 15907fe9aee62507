#pragma once

#include <cstddef>
#include <vector>

namespace quantscope {

/// `count` copies of the same `length` symbols, one after another.
struct Repeat {
    std::size_t start = 0;
    std::size_t length = 0;
    std::size_t count = 0;

    bool operator==(const Repeat&) const = default;
};

/// Repeats that do not overlap, in order. Of two that would, it takes the one that covers more, so
/// the blocks of a transformer win over the three projections in each.
[[nodiscard]] std::vector<Repeat> findRepeats(const std::vector<std::size_t>& symbols);

} // namespace quantscope
