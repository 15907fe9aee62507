#pragma once

#include "engine/workspace/tensor_probe.h"
#include "viewers/tensor/map_colors.h"

#include <QRect>

class QFontMetrics;
class QPainter;

namespace quantscope {

/// Where a window of a map lies in its three panels.
struct MapGeometry {
    /// Lays the panels out in `room`, with space for the axes and the colour bar.
    MapGeometry(const TensorScene& scene, const MapWindow& shown, const QRect& room,
                const QFontMetrics& metrics);

    /// A point of the map, with the column as x, and its pixel in that panel.
    [[nodiscard]] QPointF pixelAt(std::size_t panel, QPointF cell) const;
    [[nodiscard]] QPointF cellAt(std::size_t panel, QPointF pixel) const;
    [[nodiscard]] QSizeF cellSize() const;

    MapWindow window;
    std::array<QRect, 3> panels;
    QRect colorBar;
};

/// A patch with its three images.
struct PaintedPatch {
    PaintedPatch() = default;
    PaintedPatch(std::shared_ptr<const MapPatch> reduced, const MapColors& colors);

    std::shared_ptr<const MapPatch> patch;
    std::array<QImage, 3> images;
};

/// Draws the panels, with each of `patches` over those before it, and then the numbers in the cells
/// if they fit, the axes and the colour bar.
void paintMap(QPainter& painter, const QPalette& palette, const TensorScene& scene,
              const MapGeometry& geometry, const MapColors& colors,
              std::span<const PaintedPatch> patches);

/// The index, the token, both values, their difference and the code.
[[nodiscard]] QString describeCell(const TensorScene& scene, std::size_t row, std::size_t column);

} // namespace quantscope
