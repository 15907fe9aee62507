#include "viewers/plot_data.h"

#include <algorithm>
#include <bit>

namespace quantscope {

PlotSeries rebinned(const PlotSeries& histogram, double visibleWidth, double bins)
{
    // Powers of two keep the edges in place while the user zooms.
    const auto count = static_cast<double>(histogram.values.size());
    const double wanted =
        std::clamp(visibleWidth / bins / histogram.step, 1.0, std::max(count, 1.0));
    const std::size_t factor = std::bit_floor(static_cast<std::size_t>(wanted * 1.4));
    PlotSeries merged{
        histogram.slot,  histogram.start, histogram.step * static_cast<double>(factor), {}, {},
        histogram.hidden};
    merged.values.resize((histogram.values.size() + factor - 1) / factor);
    for (std::size_t i = 0; i < histogram.values.size(); ++i)
        merged.values[i / factor] += histogram.values[i];
    return merged;
}

} // namespace quantscope
