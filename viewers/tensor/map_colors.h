#pragma once

#include "engine/analysis/tensor_map.h"

#include <QImage>

class QPalette;

namespace quantscope {

/// Reds for positive values and blues for negative ones. They deepen with the cube root, so that a
/// rounding error still shows on the scale of the greatest outlier.
class MapColors {
public:
    MapColors(float peak, const QPalette& palette);

    /// From -1 to 1: where a value lies on the colour bar, and the value that lies there.
    [[nodiscard]] double placeOf(double value) const;
    [[nodiscard]] double valueAt(double place) const { return m_peak * place * place * place; }

    /// NaN is transparent.
    [[nodiscard]] QRgb of(double value) const;

    /// It has a pixel for each point.
    [[nodiscard]] QImage imageOf(const MapPatch& patch, MapPatch::Panel panel) const;

private:
    static constexpr int levels = 255; ///< On each side of zero.

    double m_peak;
    std::array<QRgb, (2 * levels) + 1> m_colors{};
};

} // namespace quantscope
