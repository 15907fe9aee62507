#pragma once

// The further views of one tensor under one scheme. Like the others, they are of screen size.

#include "engine/analysis/channel_series.h"
#include "engine/backends/backend.h"

namespace quantscope {

/// From `first` up to `end`.
struct Stretch {
    double first = 0;
    double end = 0;

    [[nodiscard]] double size() const { return end - first; }
    bool operator==(const Stretch&) const = default;
};

/// Equal cells over a rectangle, column by column. NaN is an empty cell.
struct HeatMap {
    Stretch x;
    Stretch y;
    std::size_t columns = 0;
    std::size_t rows = 0;
    std::vector<float> cells;

    [[nodiscard]] float at(std::size_t column, std::size_t row) const
    {
        return cells[(column * rows) + row];
    }
};

/// A part of a tensor: some of its channels, and some of the places within each.
struct HeatWindow {
    Stretch channels{0, 1e18};
    Stretch places{0, 1e18};

    bool operator==(const HeatWindow&) const = default;
};

/// What costs more than a pass over the scales is made only where it is asked for.
struct CloseupRequest {
    std::optional<std::size_t>
        weightChannel; ///< Whose levels are wanted. Unset: those of the widest.
    std::optional<std::size_t> inputChannel;
    bool ranges = false;
    bool errors = false; ///< The codes, the error by value, and clipping apart from rounding.
    bool clipCurve = false;
    std::optional<HeatWindow> heat;

    bool operator==(const CloseupRequest&) const = default;
};

/// Figures at the middles of equal steps.
struct Curve {
    Stretch x;
    std::vector<double> values;
};

struct Closeup {
    std::vector<float>
        levels; ///< The values that one group's codes stand for; none for formats of over 8 bits.
    Histogram zeroPoints;
    ChannelSeries ranges;

    Histogram codes;       ///< A float format's are counted from zero outwards.
    double codesInUse = 0; ///< Their share.
    Curve errorByValue;    ///< RMS, like the next two.
    ChannelSeries clippingError;
    ChannelSeries roundingError;

    Curve sqnrByClip; ///< In dB, with every group's range capped at that magnitude.
    HeatMap errorMap; ///< The greatest error in each cell, by channel and by place within it.
    HeatWindow whole;
};

struct CloseupSubject {
    const Tensor& tensor;
    std::optional<std::int64_t> channelAxis;
    const QuantParams& params;
    const GroupRanges& ranges;               ///< Of its groups.
    std::optional<std::size_t> channel;      ///< The request's, for this tensor.
    std::optional<Tensor> restored;          ///< Where later stages have changed it.
    const QuantizedTensor* fitted = nullptr; ///< Where its codes are not the nearest ones.
};

/// All but `sqnrByClip`.
[[nodiscard]] Closeup lookCloser(const CloseupSubject& subject, const CloseupRequest& request,
                                 const Backend& backend);

/// Adds the error by value, by cause and by cell, as far as they are asked for. `range` holds all
/// values, and `isClipped` takes an element's place.
void lookAtErrors(const Tensor& tensor, const Grouping& channels, Range range,
                  std::span<const float> restored,
                  const std::function<bool(std::size_t)>& isClipped, const CloseupRequest& request,
                  Closeup& result);

/// The share of a histogram's bins that are not empty.
[[nodiscard]] double shareInUse(const Histogram& codes);

[[nodiscard]] ChannelSeries seriesOfRanges(const GroupRanges& channels);

/// `sqnrAt` is given caps up to `amax`.
[[nodiscard]] Curve traceClipCurve(float amax, const std::function<Sqnr(Range)>& sqnrAt);

} // namespace quantscope
