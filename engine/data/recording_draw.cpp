#include "engine/data/recording_draw.h"

#include <algorithm>

namespace quantscope {

std::size_t mostWindowsDrawn(std::size_t wanted)
{
    // A quarter keeps one voice from making up a whole calibration.
    return std::max<std::size_t>(wanted / 4, 2);
}

std::vector<std::size_t> shareWindows(const std::vector<std::size_t>& counts, std::size_t wanted)
{
    std::vector<std::size_t> shares(counts.size());
    for (std::size_t step = mostWindowsDrawn(wanted); wanted > 0 && shares != counts; step = 1) {
        for (std::size_t i = 0; i < counts.size(); ++i) {
            const std::size_t more = std::min({step, counts[i] - shares[i], wanted});
            shares[i] += more;
            wanted -= more;
        }
    }
    return shares;
}

} // namespace quantscope
