#pragma once

#include "engine/evaluate/layer_analysis.h"

namespace quantscope {

/// The overlaid plots of one layer, as the bytes of a PNG file. It needs no display, and starts an
/// application of its own, so call it once, from a program that has none.
[[nodiscard]] std::string drawLayerPicture(const std::string& title,
                                           const std::vector<LayerAnalysis>& cards);

} // namespace quantscope
