#include "viewers/tensor/map_colors.h"

#include "viewers/kit/colors.h"

#include <cmath>

namespace quantscope {

MapColors::MapColors(float peak, const QPalette& palette)
    : m_peak(peak > 0 ? peak : 1)
{
    // From the most negative to the most positive. Both ends stand out from the background.
    using Stops = std::array<QColor, 7>;
    const QColor zero = inkColor(palette, 0.04);
    const Stops stops = isDark(palette)
        ? Stops{0xdcf5ff, 0x46a0e6, 0x235082, zero, 0x823c28, 0xeb783c, 0xfff0be}
        : Stops{0x0a1e5a, 0x2d73b9, 0x96c8e6, zero, 0xfdb882, 0xd6462d, 0x5a001e};
    for (std::size_t i = 0; i < m_colors.size(); ++i) {
        const double place = static_cast<double>(i * (stops.size() - 1)) / (2 * levels);
        const auto lower = std::min(static_cast<std::size_t>(place), stops.size() - 2);
        const auto mix = [&](int (QColor::*channel)() const) {
            return qRound(std::lerp((stops.at(lower).*channel)(), (stops.at(lower + 1).*channel)(),
                                    place - static_cast<double>(lower)));
        };
        m_colors.at(i) = qRgb(mix(&QColor::red), mix(&QColor::green), mix(&QColor::blue));
    }
}

double MapColors::placeOf(double value) const
{
    return std::cbrt(static_cast<float>(std::clamp(value / m_peak, -1.0, 1.0)));
}

QRgb MapColors::of(double value) const
{
    return std::isnan(value) ? 0 : m_colors.at(qRound(levels * (1 + placeOf(value))));
}

QImage MapColors::imageOf(const MapPatch& patch, MapPatch::Panel panel) const
{
    QImage image(static_cast<int>(patch.columns.count), static_cast<int>(patch.rows.count),
                 QImage::Format_ARGB32_Premultiplied);
    auto point = patch.points.begin();
    for (int y = 0; y < image.height(); ++y) {
        for (QRgb& pixel :
             std::span(reinterpret_cast<QRgb*>(image.scanLine(y)), patch.columns.count))
            pixel = of((*point++).at(panel));
    }
    return image;
}

} // namespace quantscope
