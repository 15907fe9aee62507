#pragma once

#include "engine/evaluate/layer_analysis.h"
#include "viewers/plot_data.h"

namespace quantscope {

/// One card's schemes, applied to the layer on show.
struct CardResult {
    int slot = 0;
    LayerAnalysis analysis;

    /// Of a quantized file that has been run: the SQNR after every layer, and which is on show.
    ChannelSeries sqnrByLayer;
    std::size_t layer = 0;
};

/// The four cells of the Compare page.
enum class Topic { Weights, Activations, Scales, Error };

enum class Figure {
    Values,
    ScalePerChannel,
    ScaleDistribution,
    ErrorPerChannel,
    SqnrPerChannel,
    ErrorHistogram,
    SqnrPerLayer,
    CodesUnlike
};

/// One way to look at one tensor of a layer.
struct View {
    Topic topic;
    Part part;
    Figure figure;
    const char* name;                    ///< Within its topic; for `viewName()`.
    Convention rival = Convention::Onnx; ///< With Figure::CodesUnlike.
};

/// Every view, by topic. The first of a topic is its default.
[[nodiscard]] std::span<const View> allViews();
[[nodiscard]] QString topicName(Topic topic);
[[nodiscard]] QString viewName(const View& view);

/// False for a view of something that few layers have, where these cards lack it.
[[nodiscard]] bool isWorthOffering(const View& view, const std::vector<CardResult>& cards);

/// The plot of `view` for all of `cards`, or with only the card in `onlySlot` visible.
[[nodiscard]] PlotData plotFor(const View& view, const std::vector<CardResult>& cards,
                               bool logCounts, std::optional<int> onlySlot = {});

} // namespace quantscope
