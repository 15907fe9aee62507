#include "viewers/graph/graph_picture.h"

#include "viewers/kit/colors.h"

#include <QApplication>
#include <QBuffer>
#include <QPainter>
#include <QSvgGenerator>

namespace quantscope {
namespace {

constexpr double pageMargin = 20;
constexpr double keyHeight = 36;
constexpr double keyWidth = 760;

QSizeF pageSizeOf(const GraphScene& scene)
{
    const Area& whole = scene.graph->layout.whole;
    return {std::max(whole.width, keyWidth) + (2 * pageMargin),
            whole.height + keyHeight + (2 * pageMargin)};
}

void paintPage(QPaintDevice& device, GraphScene scene, double zoom, const QPalette& palette)
{
    scene.marked = scene.fed = {};
    const QSizeF page = pageSizeOf(scene);
    const QRectF whole = toRect(scene.graph->layout.whole);
    QPainter painter(&device);
    painter.setFont(QApplication::font());
    painter.scale(zoom, zoom);
    painter.fillRect(QRectF({}, page), inkColor(palette, 0));
    paintKey(painter, scene, {pageMargin, 6, keyWidth, keyHeight}, palette);
    painter.translate((page.width() - whole.width()) / 2, keyHeight + pageMargin);
    paintScene(painter, scene, whole, zoom, palette);
}

} // namespace

QByteArray graphSvg(const GraphScene& scene, const QPalette& palette)
{
    QBuffer buffer;
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setTitle("QuantScope");
    svg.setDescription(meaningOf(scene.colouring));
    svg.setResolution(96);
    svg.setSize(pageSizeOf(scene).toSize());
    svg.setViewBox(QRectF({}, pageSizeOf(scene)));
    paintPage(svg, scene, 1, palette);
    return buffer.data();
}

QByteArray graphPng(const GraphScene& scene, const QPalette& palette)
{
    constexpr double longestSide = 16'000;
    constexpr double mostPixels = 40e6;
    const QSizeF page = pageSizeOf(scene);
    const double zoom = std::min({2.0, longestSide / std::max(page.width(), page.height()),
                                  std::sqrt(mostPixels / (page.width() * page.height()))});
    QImage image((page * zoom).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    image.fill(inkColor(palette, 0));
    paintPage(image, scene, zoom, palette);
    QBuffer buffer;
    image.save(&buffer, "PNG");
    return buffer.data();
}

} // namespace quantscope
