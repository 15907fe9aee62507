#pragma once

#include "engine/workspace/tensor_probe.h"
#include "viewers/kit/plot_data.h"
#include "viewers/model/overview_view.h"

namespace quantscope {

/// These return PNG files, in the light theme. They need a QApplication.
[[nodiscard]] QByteArray layerPicture(const QString& title,
                                      const std::vector<LayerAnalysis>& cards);
[[nodiscard]] QByteArray tensorPicture(const QString& title, const TensorScene& scene, Role role);
[[nodiscard]] QByteArray overviewPicture(const ModelGlance& model);
[[nodiscard]] QByteArray plotPicture(const PlotData& plot);

/// Calls `draw` within a QApplication that needs no display. For a program that has none, and only
/// once.
[[nodiscard]] std::string drawWithoutDisplay(const std::function<std::string()>& draw);

/// The overlaid plots of one layer, as the bytes of a PNG file. It needs no display, and starts an
/// application of its own, so call it once, from a program that has none.
[[nodiscard]] std::string drawLayerPicture(const std::string& title,
                                           const std::vector<LayerAnalysis>& cards);

} // namespace quantscope
