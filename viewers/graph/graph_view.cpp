#include "viewers/graph/graph_view.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace quantscope {
namespace {

constexpr double minimapWidth = 76;
constexpr double keyRowHeight = 26;
constexpr double viewMargin = 24;
constexpr double readableZoom = 0.8;
constexpr double greatestZoom = 2.5;

} // namespace

GraphView::GraphView(QWidget* parent)
    : QWidget(parent)
{
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleName(tr("The model's graph"));
    setMinimumSize(300, 200);
}

QRectF GraphView::viewport() const
{
    return QRectF(rect()).adjusted(0, 0, -minimapWidth, -keyRowHeight);
}

QRectF GraphView::minimapArea() const
{
    return {viewport().right(), 0, minimapWidth, viewport().height()};
}

QRectF GraphView::whole() const
{
    return toRect(m_scene.graph->layout.whole)
        .adjusted(-viewMargin, -viewMargin, viewMargin, viewMargin);
}

double GraphView::zoomForAll() const
{
    return std::min(
        {viewport().width() / whole().width(), viewport().height() / whole().height(), 1.0});
}

/// A deep network is far taller than wide, so the two axes have scales of their own.
QTransform GraphView::toMinimap() const
{
    const QRectF room = minimapArea().adjusted(6, 6, -6, -6);
    const double across = room.width() / whole().width();
    return QTransform::fromTranslate(room.left(), room.top())
        .scale(across, std::min(room.height() / whole().height(), 4 * across))
        .translate(-whole().left(), -whole().top());
}

QRectF GraphView::areaOf(std::size_t item) const
{
    const std::optional<std::size_t> place =
        m_scene.graph ? m_scene.graph->layout.placeOf.at(item) : std::nullopt;
    if (!place)
        return {};
    const QRectF area = toRect(m_scene.graph->layout.items[*place].area);
    return {viewport().center() + ((area.topLeft() - m_centre) * m_zoom), area.size() * m_zoom};
}

void GraphView::setScene(GraphScene scene)
{
    const bool isSameModel =
        m_scene.graph && scene.graph && m_scene.graph->outline == scene.graph->outline;
    const bool hasMoved = m_scene.graph != scene.graph;
    if (hasMoved || m_scene.figures != scene.figures || m_scene.isOutdated != scene.isOutdated)
        m_minimap = {};
    const QRectF before = isSameModel && m_focused ? areaOf(*m_focused) : QRectF();
    m_scene = std::move(scene);
    if (!isSameModel) {
        m_focused.reset();
        resetZoom();
    } else if (hasMoved) {
        const QRectF after = m_focused && !before.isNull() ? areaOf(*m_focused) : before;
        centreOn(m_centre
                 + (QPointF(after.center().x() - before.center().x(), after.top() - before.top())
                    / m_zoom));
    }
    update();
}

void GraphView::setFocusedItem(std::optional<std::size_t> item)
{
    m_focused = item;
    update();
}

void GraphView::setPlaceholder(const QString& text)
{
    m_placeholder = text;
    update();
}

void GraphView::resetZoom()
{
    if (!m_scene.graph)
        return;
    m_zoom = std::max(zoomForAll(), readableZoom);
    const std::vector<PlacedItem>& items = m_scene.graph->layout.items;
    const auto first =
        std::ranges::min_element(items, {}, [](const PlacedItem& each) { return each.area.y; });
    centreOn({first == items.end() ? 0 : toRect(first->area).center().x(), 0});
}

void GraphView::bringIntoView(std::size_t item)
{
    if (areaOf(item).isNull())
        return;
    m_zoom = std::max(m_zoom, 0.6);
    // Of an open block, its title counts.
    QRectF area = areaOf(item);
    area.setHeight(std::min(area.height(), viewport().height() / 2));
    centreOn(viewport().contains(area)
                 ? m_centre
                 : m_centre + ((area.center() - viewport().center()) / m_zoom));
}

void GraphView::centreOn(QPointF point)
{
    const QSizeF half = viewport().size() / (2 * m_zoom);
    const auto bounded = [](double wanted, double low, double high) {
        return low < high ? std::clamp(wanted, low, high) : (low + high) / 2;
    };
    m_centre = {
        bounded(point.x(), whole().left() + half.width(), whole().right() - half.width()),
        bounded(point.y(), whole().top() + half.height(), whole().bottom() - half.height())};
    update();
}

void GraphView::zoomAround(QPointF pixel, double zoom)
{
    const QPointF offset = pixel - viewport().center();
    const QPointF fixed = m_centre + (offset / m_zoom);
    m_zoom = std::clamp(zoom, std::min(zoomForAll(), readableZoom), greatestZoom);
    centreOn(fixed - (offset / m_zoom));
}

std::optional<std::size_t> GraphView::itemAt(QPointF pixel) const
{
    if (!m_scene.graph || !viewport().contains(pixel))
        return std::nullopt;
    const QPointF point = m_centre + ((pixel - viewport().center()) / m_zoom);
    for (const PlacedItem& placed : m_scene.graph->layout.items) {
        QRectF area = toRect(placed.area);
        if (placed.isOpen)
            area.setHeight(blockTitleHeight);
        if (area.contains(point))
            return placed.item;
    }
    return std::nullopt;
}

/// The nearest box in that direction, where being off to the side counts for less than distance
/// when going up or down.
std::optional<std::size_t> GraphView::neighbour(QPointF direction) const
{
    const auto headOf = [this](std::size_t item) {
        const QRectF area = areaOf(item);
        return QPointF(area.center().x(), area.top()) / m_zoom;
    };
    const std::vector<PlacedItem>& items = m_scene.graph->layout.items;
    if (!m_focused || areaOf(*m_focused).isNull())
        return items.empty() ? std::nullopt : std::optional(items.front().item);
    std::optional<std::size_t> nearest;
    double least = HUGE_VAL;
    for (const PlacedItem& placed : items) {
        const QPointF way = headOf(placed.item) - headOf(*m_focused);
        const double ahead = QPointF::dotProduct(way, direction);
        const double aside = (way - (ahead * direction)).manhattanLength();
        const double distance = ahead + (aside * (direction.x() == 0 ? 0.4 : 4));
        if (ahead > 1 && distance < least) {
            least = distance;
            nearest = placed.item;
        }
    }
    return nearest;
}

void GraphView::paintMinimap(QPainter& painter)
{
    if (m_minimap.isNull()) {
        m_minimap = QPixmap((minimapArea().size() * devicePixelRatioF()).toSize());
        m_minimap.setDevicePixelRatio(devicePixelRatioF());
        m_minimap.fill(inkColor(palette(), 0.035));
        QPainter small(&m_minimap);
        small.setTransform(toMinimap() * QTransform::fromTranslate(-minimapArea().left(), 0));
        paintScene(small, m_scene, whole(), std::min(toMinimap().m22(), 0.1), palette());
    }
    painter.drawPixmap(minimapArea().topLeft(), m_minimap);
    QRectF seen({}, viewport().size() / m_zoom);
    seen.moveCenter(m_centre);
    const QColor accent = palette().color(QPalette::Active, QPalette::Link);
    painter.setPen(accent);
    painter.setBrush(withAlpha(accent, 28));
    painter.drawRect(toMinimap().mapRect(seen.intersected(whole())).adjusted(-2, -1, 2, 1));
}

void GraphView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), inkColor(palette(), 0));
    if (m_scene.graph) {
        QRectF seen({}, viewport().size() / m_zoom);
        seen.moveCenter(m_centre);
        painter.save();
        painter.setClipRect(viewport());
        painter.translate(viewport().center());
        painter.scale(m_zoom, m_zoom);
        painter.translate(-m_centre);
        paintScene(painter, m_scene, seen, m_zoom, palette());
        painter.restore();
        paintMinimap(painter);
        painter.fillRect(QRectF(0, viewport().bottom(), width(), 1), inkColor(palette(), 0.14));
        paintKey(painter, m_scene, {10, viewport().bottom(), viewport().width(), keyRowHeight},
                 palette());
    } else {
        painter.setPen(palette().color(QPalette::PlaceholderText));
        painter.drawText(rect().adjusted(40, 0, -40, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         m_placeholder);
    }
    painter.setPen(hasFocus() ? palette().color(QPalette::Link) : inkColor(palette(), 0.14));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

bool GraphView::event(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        m_minimap = {};
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const std::optional<std::size_t> item = itemAt(help->pos());
    QToolTip::showText(help->globalPos(),
                       item ? asToolTip(toQString(m_scene.graph->outline->items[*item].id) + '\n'
                                        + m_scene.figureText(*item))
                            : QString(),
                       this);
    return true;
}

void GraphView::resizeEvent(QResizeEvent* event)
{
    m_minimap = {};
    // What is at the top stays there.
    if (m_scene.graph)
        centreOn(m_centre + QPointF(0, (height() - event->oldSize().height()) / (2 * m_zoom)));
}

void GraphView::wheelEvent(QWheelEvent* event)
{
    if (!m_scene.graph)
        return;
    const QPointF turn = event->angleDelta();
    if (event->modifiers().testFlag(Qt::ControlModifier))
        zoomAround(event->position(), m_zoom * std::pow(1.25, turn.y() / 120));
    else
        centreOn(m_centre
                 - ((event->modifiers().testFlag(Qt::ShiftModifier) ? turn.transposed() : turn)
                    / m_zoom));
}

void GraphView::mousePressEvent(QMouseEvent* event)
{
    m_pressed = event->position();
    m_centreWhenPressed = m_centre;
    m_isDragging = false;
    const std::optional<std::size_t> item = itemAt(m_pressed);
    // The menu is for the whole selection if it is opened on a part of that.
    if (event->button() == Qt::RightButton && item
        && !m_scene.marked.contains(m_scene.graph->layout.placeOf[*item].value_or(0)))
        emit itemPicked(*item, false);
    mouseMoveEvent(event);
}

void GraphView::mouseMoveEvent(QMouseEvent* event)
{
    if (!m_scene.graph || !event->buttons().testAnyFlags(Qt::LeftButton | Qt::MiddleButton))
        return;
    const QPointF way = event->position() - m_pressed;
    m_isDragging = m_isDragging || way.manhattanLength() > 4;
    if (minimapArea().contains(m_pressed))
        centreOn(toMinimap().inverted().map(event->position()));
    else if (m_isDragging)
        centreOn(m_centreWhenPressed - (way / m_zoom));
}

void GraphView::mouseReleaseEvent(QMouseEvent* event)
{
    if (const std::optional<std::size_t> item = itemAt(event->position());
        item && !m_isDragging && event->button() == Qt::LeftButton)
        emit itemPicked(*item, event->modifiers().testFlag(Qt::ControlModifier));
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event)
{
    m_isDragging = true; // The release that follows picks nothing.
    if (const std::optional<std::size_t> item = itemAt(event->position()))
        emit itemActivated(*item);
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    const int key = m_scene.graph ? event->key() : 0;
    if (key >= Qt::Key_Left && key <= Qt::Key_Down) {
        constexpr std::array<QPointF, 4> directions{{{-1, 0}, {0, -1}, {1, 0}, {0, 1}}};
        if (const std::optional<std::size_t> item = neighbour(directions.at(key - Qt::Key_Left))) {
            bringIntoView(*item);
            emit itemPicked(*item, false);
        }
    } else if (key == Qt::Key_PageUp || key == Qt::Key_PageDown) {
        centreOn(m_centre
                 + QPointF(0, (key == Qt::Key_PageUp ? -0.9 : 0.9) * viewport().height() / m_zoom));
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoomAround(viewport().center(), m_zoom * (key == Qt::Key_Minus ? 1 / 1.5 : 1.5));
    } else if (key == Qt::Key_Home) {
        zoomAround(viewport().center(), zoomForAll());
    } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && m_focused) {
        emit itemActivated(*m_focused);
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace quantscope
