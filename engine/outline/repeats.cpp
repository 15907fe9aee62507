#include "engine/outline/repeats.h"

#include <algorithm>

namespace quantscope {
namespace {

/// This keeps the search linear in the number of symbols.
constexpr std::size_t longestRepeat = 600;

} // namespace

std::vector<Repeat> findRepeats(const std::vector<std::size_t>& symbols)
{
    std::vector<Repeat> candidates;
    for (std::size_t length = 1; length <= std::min(longestRepeat, symbols.size() / 2); ++length) {
        std::size_t start = 0;
        for (std::size_t i = 0; i + length <= symbols.size(); ++i) {
            if (i + length < symbols.size() && symbols[i] == symbols[i + length])
                continue;
            if (i - start >= length)
                candidates.push_back({start, length, 1 + ((i - start) / length)});
            start = i + 1;
        }
    }
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const Repeat& each) { return each.length * each.count; });

    std::vector<Repeat> chosen;
    std::vector<bool> isTaken(symbols.size());
    for (const Repeat& candidate : candidates) {
        const auto first = isTaken.begin() + static_cast<std::ptrdiff_t>(candidate.start);
        const auto end = first + static_cast<std::ptrdiff_t>(candidate.length * candidate.count);
        if (std::find(first, end, true) == end) {
            std::fill(first, end, true);
            chosen.push_back(candidate);
        }
    }
    std::ranges::sort(chosen, {}, &Repeat::start);
    return chosen;
}

} // namespace quantscope
