#include "viewers/tensor/map_painter.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QCoreApplication>
#include <QPainter>

#include <cmath>

namespace quantscope {
namespace {

struct Maps {
    Q_DECLARE_TR_FUNCTIONS(Maps)
};

constexpr int panelGap = 10;

/// The least of 1, 2, 5, 10, 20 and so on that is as great as `least`.
std::size_t roundStep(double least)
{
    std::size_t step = 1;
    for (int i = 0; static_cast<double>(step) < least; ++i)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    return step;
}

/// Calls `visit` for each multiple of `step` that is partly in view.
void forEachStep(Stretch cells, std::size_t step, const std::function<void(std::size_t)>& visit)
{
    for (auto i = static_cast<std::size_t>(cells.first) / step * step;
         static_cast<double>(i) < cells.end; i += step)
        visit(i);
}

class MapPainter {
public:
    MapPainter(QPainter& painter, const QPalette& palette, const TensorScene& scene,
               const MapGeometry& geometry, const MapColors& colors)
        : m_painter(painter)
        , m_palette(palette)
        , m_scene(scene)
        , m_geometry(geometry)
        , m_colors(colors)
        , m_line(painter.fontMetrics().height())
    {
    }

    void paintPanel(std::size_t panel, std::span<const PaintedPatch> patches)
    {
        const QRect& area = m_geometry.panels.at(panel);
        const QStringList titles{Maps::tr("float"),
                                 m_scene.scheme.isNone() ? Maps::tr("stays float")
                                                         : Maps::tr("quantized"),
                                 Maps::tr("quantized − float")};
        write(QRectF(area.left(), area.top() - m_line - 3, area.width(), m_line),
              titles.at(static_cast<qsizetype>(panel)), Qt::AlignHCenter, 0.9);
        m_painter.save();
        m_painter.setClipRect(area);
        for (const auto& [patch, images] : patches) {
            if (patch)
                m_painter.drawImage(rectOf(panel, patch->rows, patch->columns), images.at(panel));
        }
        const QSizeF cell = m_geometry.cellSize();
        if (cell.width() >= m_painter.fontMetrics().horizontalAdvance("-0.00000 ")
            && cell.height() >= 2 * m_line)
            paintNumbers(panel);
        else if (m_scene.map->layout().tiles > 1)
            paintTileNumbers(panel);
        m_painter.restore();
        if (m_scene.map->layout().tiles == 1)
            paintColumnTicks(panel);
    }

    void paintAxes()
    {
        const QRect& first = m_geometry.panels.front();
        const bool isTiled = m_scene.map->layout().tiles > 1;
        write(QRectF(first.left(), first.bottom() + 4 + (isTiled ? 0 : m_line),
                     m_geometry.panels.back().right() - first.left(), m_line),
              toQString(m_scene.across), Qt::AlignHCenter);
        if (isTiled)
            return;
        forEachStep(
            m_geometry.window.rows,
            roundStep((m_scene.tokens.empty() ? 3 : 0.8) * m_line / m_geometry.cellSize().height()),
            [&](std::size_t row) {
                const double y = m_geometry.pixelAt(0, {0, static_cast<double>(row) + 0.5}).y();
                if (y >= first.top() && y <= first.bottom())
                    write(QRectF(m_line + 2, y - (m_line / 2.0), first.left() - m_line - 6, m_line),
                          m_scene.tokens.empty()
                              ? QString::number(row)
                              : toQString(m_scene.tokens[row % m_scene.tokens.size()]),
                          Qt::AlignRight);
            });
        m_painter.save();
        m_painter.translate(2, first.bottom());
        m_painter.rotate(-90);
        write(QRectF(0, 0, first.height(), m_line), toQString(m_scene.down), Qt::AlignHCenter);
        m_painter.restore();
    }

    void paintColorBar()
    {
        const QRect& bar = m_geometry.colorBar;
        for (int y = 0; y < bar.height(); ++y)
            m_painter.fillRect(bar.left(), bar.top() + y, bar.width(), 1,
                               QColor(m_colors.of(m_colors.valueAt(1 - (2.0 * y / bar.height())))));
        const double peak = m_colors.valueAt(1);
        for (const double share : {1.0, 0.2, 0.01, 0.0, -0.01, -0.2, -1.0}) {
            const double y = bar.center().y() - (m_colors.placeOf(share * peak) * bar.height() / 2);
            if (std::abs(share) != 0.01 || bar.height() > 10 * m_line)
                write(QRectF(bar.right() + 5, y - (m_line / 2.0), 5 * m_line, m_line),
                      shortNumber(share * peak), Qt::AlignLeft);
        }
    }

private:
    [[nodiscard]] QRectF rectOf(std::size_t panel, MapPatch::Points rows,
                                MapPatch::Points columns) const
    {
        const auto corner = [&](std::size_t column, std::size_t row) {
            return m_geometry.pixelAt(panel,
                                      {static_cast<double>(column), static_cast<double>(row)});
        };
        return {corner(columns.first, rows.first),
                corner(columns.first + (columns.step * columns.count),
                       rows.first + (rows.step * rows.count))};
    }

    void write(const QRectF& area, const QString& text, Qt::Alignment alignment, double ink = 0.7)
    {
        m_painter.setPen(inkColor(m_palette, ink));
        m_painter.drawText(
            area, (alignment | Qt::AlignVCenter).toInt(),
            m_painter.fontMetrics().elidedText(text, Qt::ElideRight, qRound(area.width())));
    }

    void paintNumbers(std::size_t panel)
    {
        forEachStep(m_geometry.window.rows, 1, [&](std::size_t row) {
            forEachStep(m_geometry.window.columns, 1, [&](std::size_t column) {
                const std::optional<MapCell> cell = m_scene.map->cellAt(row, column);
                if (!cell)
                    return;
                const float value =
                    std::array{cell->value, cell->quantized, cell->quantized - cell->value}.at(
                        panel);
                QString text = shortNumber(value);
                if (panel == MapPatch::Quantized && cell->code)
                    text += '\n' + Maps::tr("code %1").arg(*cell->code);
                const QRectF area = rectOf(panel, {row, 1, 1}, {column, 1, 1});
                const QRgb color = m_colors.of(value);
                m_painter.setPen(inkColor(m_palette, 0));
                m_painter.setBrush(QColor::fromRgba(color));
                m_painter.drawRect(area);
                m_painter.setPen(qGray(color) < 135 ? Qt::white : Qt::black);
                m_painter.drawText(area, Qt::AlignCenter, text);
            });
        });
    }

    void paintTileNumbers(std::size_t panel)
    {
        const MapLayout& layout = m_scene.map->layout();
        if (m_geometry.cellSize().width() * static_cast<double>(layout.width) < 3 * m_line)
            return;
        forEachStep(m_geometry.window.rows, layout.height + 1, [&](std::size_t row) {
            forEachStep(m_geometry.window.columns, layout.width + 1, [&](std::size_t column) {
                const std::size_t tile = (row / (layout.height + 1) * layout.tilesAcross)
                    + (column / (layout.width + 1));
                if (tile >= layout.tiles)
                    return;
                const QString text = QString::number(tile);
                const QRectF area(
                    rectOf(panel, {row, 1, 1}, {column, 1, 1}).topLeft(),
                    QSizeF(m_painter.fontMetrics().horizontalAdvance(text) + 5, m_line));
                m_painter.fillRect(area, withAlpha(inkColor(m_palette, 0), 200));
                write(area, text, Qt::AlignHCenter, 0.9);
            });
        });
    }

    void paintColumnTicks(std::size_t panel)
    {
        const QRect& area = m_geometry.panels.at(panel);
        const double width = 4.0 * m_line;
        forEachStep(m_geometry.window.columns, roundStep(width / m_geometry.cellSize().width()),
                    [&](std::size_t column) {
                        const double x =
                            m_geometry.pixelAt(panel, {static_cast<double>(column) + 0.5, 0}).x();
                        if (x >= area.left() && x <= area.right() - m_line)
                            write(QRectF(x - (width / 2), area.bottom() + 3, width, m_line),
                                  QString::number(column), Qt::AlignHCenter);
                    });
    }

    QPainter& m_painter;
    const QPalette& m_palette;
    const TensorScene& m_scene;
    const MapGeometry& m_geometry;
    const MapColors& m_colors;
    int m_line;
};

} // namespace

MapGeometry::MapGeometry(const TensorScene& scene, const MapWindow& shown, const QRect& room,
                         const QFontMetrics& metrics)
    : window(shown)
{
    const int line = metrics.height();
    const bool isTiled = scene.map->layout().tiles > 1;
    const int labels = scene.tokens.empty()
        ? metrics.horizontalAdvance(QString::number(scene.map->layout().rows()))
        : 10 * metrics.averageCharWidth();
    const QRect all =
        room.adjusted(isTiled ? 6 : line + labels + 10, line + 4,
                      -metrics.horizontalAdvance("-0.00000") - 30, -((isTiled ? 1 : 2) * line) - 6);
    QSize size(std::max((all.width() - (2 * panelGap)) / 3, 1), std::max(all.height(), 1));
    if (const MapWindow whole = scene.map->whole(); isTiled)
        size = QSizeF(whole.columns.size(), whole.rows.size())
                   .scaled(size, Qt::KeepAspectRatio)
                   .toSize()
                   .expandedTo({1, 1});
    QPoint corner(all.center().x() + 1 - ((3 * size.width()) / 2) - panelGap,
                  all.center().y() + 1 - (size.height() / 2));
    for (QRect& panel : panels) {
        panel = {corner, size};
        corner.rx() += size.width() + panelGap;
    }
    colorBar = {corner, QSize(10, size.height())};
}

QSizeF MapGeometry::cellSize() const
{
    return {panels[0].width() / window.columns.size(), panels[0].height() / window.rows.size()};
}

QPointF MapGeometry::pixelAt(std::size_t panel, QPointF cell) const
{
    return panels.at(panel).topLeft()
        + QPointF((cell.x() - window.columns.first) * cellSize().width(),
                  (cell.y() - window.rows.first) * cellSize().height());
}

QPointF MapGeometry::cellAt(std::size_t panel, QPointF pixel) const
{
    const QPointF within = pixel - panels.at(panel).topLeft();
    return {window.columns.first + (within.x() / cellSize().width()),
            window.rows.first + (within.y() / cellSize().height())};
}

PaintedPatch::PaintedPatch(std::shared_ptr<const MapPatch> reduced, const MapColors& colors)
    : patch(std::move(reduced))
{
    for (std::size_t panel = 0; patch && panel < images.size(); ++panel)
        images.at(panel) = colors.imageOf(*patch, static_cast<MapPatch::Panel>(panel));
}

void paintMap(QPainter& painter, const QPalette& palette, const TensorScene& scene,
              const MapGeometry& geometry, const MapColors& colors,
              std::span<const PaintedPatch> patches)
{
    MapPainter map(painter, palette, scene, geometry, colors);
    for (std::size_t panel = 0; panel < geometry.panels.size(); ++panel)
        map.paintPanel(panel, patches);
    map.paintAxes();
    map.paintColorBar();
}

QString describeCell(const TensorScene& scene, std::size_t row, std::size_t column)
{
    const std::optional<MapCell> cell = scene.map->cellAt(row, column);
    if (!cell)
        return {};
    QStringList facts{toQString(toString(cell->index))};
    if (!scene.tokens.empty())
        facts << toQString(inQuotes(scene.tokens[row % scene.tokens.size()]));
    facts << Maps::tr("float %1").arg(cell->value);
    if (cell->code)
        facts << Maps::tr("quantized %1").arg(cell->quantized)
              << Maps::tr("code %1").arg(*cell->code)
              << Maps::tr("error %1").arg(shortNumber(cell->quantized - cell->value));
    return facts.join("  ·  ");
}

} // namespace quantscope
