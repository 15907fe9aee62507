#pragma once

#include <cstddef>
#include <vector>

namespace quantscope {

/// A figure for each channel, or for each run of `step` channels where there are too many to draw.
/// Keeping a run's least and greatest keeps its outliers. NaN stands where there is no figure.
struct ChannelSeries {
    static constexpr std::size_t maxPoints = 2048;

    std::size_t channels = 0;
    std::size_t step = 1;
    std::vector<double> least;
    std::vector<double> greatest;

    ChannelSeries() = default;
    explicit ChannelSeries(std::size_t channelCount);

    /// Ignores a value that is not finite.
    void add(std::size_t channel, double value);
};

} // namespace quantscope
