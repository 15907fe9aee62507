#pragma once

#include "viewers/graph/graph_scene.h"

namespace quantscope {

/// These two draw the whole scene with its key, and nothing as selected. A PNG file is scaled down
/// where its longer side would pass 16,000 pixels.
[[nodiscard]] QByteArray graphSvg(const GraphScene& scene, const QPalette& palette);
[[nodiscard]] QByteArray graphPng(const GraphScene& scene, const QPalette& palette);

} // namespace quantscope
