#pragma once

#include "viewers/kit/plot_data.h"
#include "viewers/layer/views.h"

namespace quantscope {

/// One card's schemes, applied to the layer on show.
struct CardResult {
    int slot = 0;
    LayerAnalysis analysis;

    /// Of a quantized file that has been run: the SQNR after every layer, and which is on show.
    ChannelSeries sqnrByLayer;
    std::size_t layer = 0;
    bool isFile = false; ///< It cannot be edited, and has no closeups.

    /// Whether recovery has given it other float values than the cards have.
    bool isRescaled = false;
    bool isRotated = false;   ///< Whether it has done so by mixing the channels of its input.
    bool showsResult = false; ///< Whether `Part::Input` holds one of the layer's results.
};

[[nodiscard]] PlotSeries seriesOf(const Histogram& histogram);
[[nodiscard]] PlotSeries seriesOf(const ChannelSeries& channels);

/// False for a view of something that few layers have, where these cards lack it.
[[nodiscard]] bool isWorthOffering(const View& view, const std::vector<CardResult>& cards);

/// The plot of `view` for all of `cards`, or with only the card in `onlySlot` visible. `focus` has
/// the picked channels and the heat map's window.
[[nodiscard]] PlotData plotFor(const View& view, const std::vector<CardResult>& cards,
                               bool logCounts, std::optional<int> onlySlot = {},
                               const CloseupRequest& focus = {});

} // namespace quantscope
