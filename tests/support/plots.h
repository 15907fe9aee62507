#pragma once

#include "viewers/kit/plot_data.h"

#include <numeric>

namespace quantscope::test {

inline double totalOf(const PlotSeries& series)
{
    return std::accumulate(series.values.begin(), series.values.end(), 0.0);
}

} // namespace quantscope::test
