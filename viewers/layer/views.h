#pragma once

#include "engine/analysis/layer_analysis.h"

#include <QString>

namespace quantscope {

/// The four cells of the Compare page.
enum class Topic { Weights, Activations, Scales, Error };

enum class ViewKind {
    Values,
    ScalePerChannel,
    ScaleDistribution,
    ErrorPerChannel,
    SqnrPerChannel,
    ErrorHistogram,
    SqnrPerLayer,
    CodesUnlike,
    Codes,
    Ranges,
    SortedRanges,
    SqnrByClip,
    ZeroPoints,
    ErrorMap,
    ErrorByValue,
    ClippingAndRounding
};

/// One way to look at one tensor of a layer.
struct View {
    Topic topic;
    Part part;
    ViewKind figure;
    const char* name;                    ///< Within its topic; for `viewName()`.
    Convention rival = Convention::Onnx; ///< With ViewKind::CodesUnlike.
};

/// Every view, by topic.
[[nodiscard]] std::span<const View> allViews();
[[nodiscard]] QString topicName(Topic topic);
[[nodiscard]] QString viewName(const View& view);

/// A sentence on what it shows.
[[nodiscard]] QString explanationOf(ViewKind figure);

/// Adds what the analyses must have for `view`.
void widen(Scope& scope, const View& view, const HeatWindow& heat);

} // namespace quantscope
