#include "viewers/tensor/map_canvas.h"

#include <QKeyEvent>
#include <QPainter>

#include <cmath>

namespace quantscope {
namespace {

constexpr double zoomStep = 1.5;

/// Moves `part` until it lies within `whole`.
Stretch keptWithin(Stretch part, Stretch whole)
{
    const double size = std::min(part.size(), whole.size());
    const double first = std::clamp(part.first, whole.first, whole.end - size);
    return {first, first + size};
}

QPointF middleOf(const MapWindow& window)
{
    return {window.columns.first + (window.columns.size() / 2),
            window.rows.first + (window.rows.size() / 2)};
}

} // namespace

MapCanvas::MapCanvas(QWidget* parent)
    : QWidget(parent)
{
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setMinimumSize(300, 120);
    setAccessibleName(tr("The tensor in float, quantized, and their difference"));
}

void MapCanvas::setScene(const TensorScene& scene, float peak)
{
    const bool isAlike = m_scene.map && scene.map && m_scene.map->whole() == scene.map->whole();
    const bool isNew = m_scene.map != scene.map;
    if (!isAlike && scene.map)
        m_window = scene.map->whole();
    if (!isAlike)
        m_patches = {};
    else if (isNew)
        m_patches.front() = {};
    m_scene = scene;
    if (std::exchange(m_peak, peak) != peak && !isNew)
        recolor();
    update();
    if (isNew)
        emit viewChanged();
}

void MapCanvas::setPatch(std::shared_ptr<const MapPatch> patch)
{
    if (!m_scene.map || patch == m_patches.back().patch)
        return;
    m_patches.back() = {std::move(patch), {m_peak, palette()}};
    if (m_window == m_scene.map->whole())
        m_patches.front() = m_patches.back();
    update();
}

void MapCanvas::recolor()
{
    for (PaintedPatch& painted : m_patches)
        painted = {painted.patch, {m_peak, palette()}};
}

void MapCanvas::setWindow(const MapWindow& window)
{
    if (!m_scene.map)
        return;
    const MapWindow whole = m_scene.map->whole();
    const MapWindow kept{keptWithin(window.rows, whole.rows),
                         keptWithin(window.columns, whole.columns)};
    if (std::exchange(m_window, kept) == kept)
        return;
    update();
    emit viewChanged();
}

void MapCanvas::setFaded(bool isFaded)
{
    m_isFaded = isFaded;
    update();
}

void MapCanvas::showAll()
{
    if (m_scene.map)
        setWindow(m_scene.map->whole());
}

QFont MapCanvas::smallFont() const
{
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    return small;
}

MapGeometry MapCanvas::geometryOfMap() const
{
    return {m_scene, m_window, rect(), QFontMetrics(smallFont())};
}

QSize MapCanvas::resolution() const
{
    // A patch starts at a multiple of its step, and so may reach one point further.
    return (geometryOfMap().panels.front().size() * devicePixelRatioF())
        .shrunkBy({1, 1, 0, 0})
        .expandedTo({1, 1});
}

std::optional<QPointF> MapCanvas::cellUnder(QPointF pixel) const
{
    if (!m_scene.map)
        return std::nullopt;
    const MapGeometry where = geometryOfMap();
    for (std::size_t panel = 0; panel < where.panels.size(); ++panel) {
        if (QRectF(where.panels.at(panel)).contains(pixel))
            return where.cellAt(panel, pixel);
    }
    return std::nullopt;
}

/// Each axis stops once a cell has room for its numbers, so any map ends up legible.
void MapCanvas::zoom(double factor, QPointF cell)
{
    const QSize panel = geometryOfMap().panels.front().size();
    const double line = QFontMetrics(smallFont()).height();
    const auto zoomed = [factor](Stretch cells, double fixed, double fewest) {
        const double ratio = std::max(1 / factor, std::min(fewest / cells.size(), 1.0));
        return Stretch{fixed - ((fixed - cells.first) * ratio),
                       fixed + ((cells.end - fixed) * ratio)};
    };
    setWindow({zoomed(m_window.rows, cell.y(), panel.height() / (3 * line)),
               zoomed(m_window.columns, cell.x(), panel.width() / (5 * line))});
}

void MapCanvas::pan(QPointF cells)
{
    const auto& [rows, columns] = m_window;
    setWindow({{rows.first + cells.y(), rows.end + cells.y()},
               {columns.first + cells.x(), columns.end + cells.x()}});
}

void MapCanvas::paintEvent(QPaintEvent* /*event*/)
{
    if (!m_scene.map)
        return;
    QPainter painter(this);
    painter.setFont(smallFont());
    painter.setOpacity(m_isFaded ? 0.5 : 1);
    paintMap(painter, palette(), m_scene, geometryOfMap(), {m_peak, palette()}, m_patches);
}

void MapCanvas::resizeEvent(QResizeEvent* /*event*/)
{
    emit viewChanged();
}

void MapCanvas::changeEvent(QEvent* event)
{
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        recolor();
}

void MapCanvas::wheelEvent(QWheelEvent* event)
{
    if (m_scene.map)
        zoom(std::pow(zoomStep, event->angleDelta().y() / 120.0),
             cellUnder(event->position()).value_or(middleOf(m_window)));
}

void MapCanvas::mousePressEvent(QMouseEvent* event)
{
    m_lastPress = event->position();
}

void MapCanvas::mouseMoveEvent(QMouseEvent* event)
{
    if (m_scene.map && event->buttons().testFlag(Qt::LeftButton)) {
        const MapGeometry where = geometryOfMap();
        pan(where.cellAt(0, std::exchange(m_lastPress, event->position()))
            - where.cellAt(0, event->position()));
    }
    const std::optional<QPointF> cell = cellUnder(event->position());
    emit pointedAt(cell ? describeCell(m_scene, static_cast<std::size_t>(cell->y()),
                                       static_cast<std::size_t>(cell->x()))
                        : QString());
}

void MapCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/)
{
    showAll();
}

void MapCanvas::leaveEvent(QEvent* /*event*/)
{
    emit pointedAt({});
}

void MapCanvas::keyPressEvent(QKeyEvent* event)
{
    const int key = m_scene.map ? event->key() : 0;
    const QPointF quarter(m_window.columns.size() / 4, m_window.rows.size() / 4);
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)
        zoom(key == Qt::Key_Minus ? 1 / zoomStep : zoomStep, middleOf(m_window));
    else if (key == Qt::Key_Left || key == Qt::Key_Right)
        pan({key == Qt::Key_Left ? -quarter.x() : quarter.x(), 0});
    else if (key == Qt::Key_Up || key == Qt::Key_Down)
        pan({0, key == Qt::Key_Up ? -quarter.y() : quarter.y()});
    else if (key == Qt::Key_Home)
        showAll();
    else
        QWidget::keyPressEvent(event);
}

} // namespace quantscope
