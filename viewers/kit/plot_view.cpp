#include "viewers/kit/plot_view.h"

#include "viewers/kit/plot_canvas.h"
#include "viewers/kit/plot_shapes.h"
#include "viewers/kit/words.h"

#include <utility>

namespace quantscope {
namespace {

constexpr double reachPixels = 7;
constexpr QSize savedSize(720, 420);

} // namespace

PlotView::PlotView(QWidget* parent)
    : QStackedWidget(parent)
    , m_canvas(new PlotCanvas(this))
    , m_placeholder(new QLabel)
    , m_chooseData(new QPushButton(tr("Choose Data…")))
{
    m_placeholder->setTextFormat(Qt::PlainText);
    m_placeholder->setAlignment(Qt::AlignCenter);
    m_placeholder->setWordWrap(true);
    m_placeholder->setForegroundRole(QPalette::PlaceholderText);
    auto* empty = new QWidget;
    auto* layout = new QVBoxLayout(empty);
    layout->addStretch();
    layout->addWidget(m_placeholder);
    layout->addWidget(m_chooseData, 0, Qt::AlignHCenter);
    layout->addStretch();
    addWidget(m_canvas);
    addWidget(empty);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setMinimumSize(150, 110);

    m_canvas->setObjectName("canvas");
    m_canvas->setAttribute(Qt::WA_NoMousePropagation, false); // The window has the context menu.
    m_canvas->installEventFilter(this);
    connect(m_chooseData, &QPushButton::clicked, this, &PlotView::dataRequested);
    connect(m_canvas->xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this,
            &PlotView::zoomed);
    connect(m_canvas, &QCustomPlot::mouseDoubleClick, m_canvas, &PlotCanvas::showAll);
    connect(m_canvas->yAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this] {
        if (m_canvas->axisRect()->rangeZoom().testFlag(Qt::Vertical))
            emit zoomed();
    });
    connect(m_canvas, &QCustomPlot::mousePress, this, &PlotView::press);
    connect(m_canvas, &QCustomPlot::mouseMove, this, &PlotView::follow);
    connect(m_canvas, &QCustomPlot::mouseRelease, this, &PlotView::release);
}

std::optional<PlotMarker> PlotView::clipLineAt(QPointF pixel) const
{
    std::optional<PlotMarker> nearest;
    double least = reachPixels + 1;
    for (const PlotMarker& marker : m_plot.markers) {
        // Of lines that coincide, the one whose handle is nearest.
        const double distance =
            std::abs(m_canvas->xAxis->coordToPixel(marker.position) - pixel.x());
        const double weighed = std::abs(marker.handleY() - pixel.y()) < reachPixels
            ? -1
            : distance - (0.01 * marker.slot);
        if (marker.isClipLine() && distance < reachPixels && weighed < least) {
            least = weighed;
            nearest = marker;
        }
    }
    return nearest;
}

std::optional<std::size_t> PlotView::pointAt(QPointF pixel) const
{
    const auto distanceOf = [&](const PlotPoint& point) {
        return QLineF(pixelAt(point.x, point.y), pixel).length();
    };
    const auto nearest = std::ranges::min_element(m_plot.points, {}, distanceOf);
    if (m_plot.kind != PlotData::Kind::Scatter || nearest == m_plot.points.end()
        || distanceOf(*nearest) > 1.5 * reachPixels)
        return std::nullopt;
    return nearest - m_plot.points.begin();
}

void PlotView::press(const QMouseEvent* event)
{
    m_pressed = event->position();
    m_dragged = event->button() == Qt::LeftButton ? clipLineAt(m_pressed) : std::nullopt;
    m_canvas->setInteraction(QCP::iRangeDrag, !m_dragged);
}

void PlotView::follow(const QMouseEvent* event)
{
    const QPointF pixel = event->position();
    const double x = m_canvas->xAxis->pixelToCoord(pixel.x());
    if (m_dragged) {
        m_dragged->position = x;
        emit clipDragged(*m_dragged, false);
    }
    const std::optional<std::size_t> point = pointAt(pixel);
    if (m_dragged || clipLineAt(pixel))
        m_canvas->setCursor(Qt::SplitHCursor);
    else
        m_canvas->setCursor(point ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (m_plot.kind == PlotData::Kind::Scatter)
        QToolTip::showText(event->globalPosition().toPoint(),
                           point ? asToolTip(m_plot.points[*point].name) : QString(), m_canvas);
    const bool inside = m_canvas->axisRect()->rect().contains(pixel.toPoint()) && !m_dragged;
    emit cursorMoved(inside ? std::optional(x) : std::nullopt);
}

void PlotView::release(const QMouseEvent* event)
{
    const QPointF pixel = event->position();
    if (const std::optional<PlotMarker> dragged = std::exchange(m_dragged, std::nullopt)) {
        if (pixel != m_pressed)
            emit clipDragged(
                {dragged->slot, m_canvas->xAxis->pixelToCoord(pixel.x()), dragged->kind}, true);
        return;
    }
    if (event->button() != Qt::LeftButton || QLineF(pixel, m_pressed).length() > 3
        || !m_canvas->axisRect()->rect().contains(pixel.toPoint()))
        return;
    if (const std::optional<std::size_t> point = pointAt(pixel))
        emit pointPicked(*point);
    else if (m_plot.isPickable)
        emit picked(m_plot.indexAt(m_canvas->xAxis->pixelToCoord(pixel.x())), true);
}

bool PlotView::handleKey(int key)
{
    QCPAxis& axis = *m_canvas->xAxis;
    const auto pick = std::ranges::find(m_plot.markers, PlotMarker::Kind::Pick, &PlotMarker::kind);
    const double direction = key == Qt::Key_Left ? -1 : 1;
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        axis.scaleRange(key == Qt::Key_Minus ? 2 : 0.5);
    } else if (key == Qt::Key_Home) {
        m_canvas->showAll();
    } else if (key != Qt::Key_Left && key != Qt::Key_Right) {
        return false;
    } else if (m_plot.isPickable) {
        const double step = m_plot.series.empty() ? 1 : m_plot.series.front().step;
        const double x =
            pick == m_plot.markers.end() ? axis.range().lower : pick->position + (direction * step);
        emit picked(
            m_plot.indexAt(std::clamp(x, axis.range().lower + 0.01, axis.range().upper - 0.01)),
            false);
    } else {
        axis.moveRange(direction * axis.range().size() / 4);
    }
    return true;
}

HeatWindow PlotView::heatWindow() const
{
    const QCPRange x = m_canvas->xAxis->range();
    const QCPRange y = m_canvas->yAxis->range();
    return {{x.lower + 0.5, x.upper + 0.5}, {y.lower, y.upper}};
}

std::vector<int> PlotView::slotsWithLevels() const
{
    std::vector<int> found;
    for (const PlotLevels& levels : m_plot.levels) {
        if (areApart(levels, *m_canvas->xAxis))
            found.push_back(levels.slot);
    }
    return found;
}

QPoint PlotView::pixelAt(double x, double y) const
{
    return QPointF(m_canvas->xAxis->coordToPixel(x), m_canvas->yAxis->coordToPixel(y)).toPoint();
}

QImage PlotView::image() const
{
    QImage result(2 * savedSize, QImage::Format_RGB32);
    QCPPainter painter(&result);
    painter.setMode(QCPPainter::pmNonCosmetic);
    painter.scale(2, 2);
    m_canvas->drawForSaving(painter, savedSize);
    painter.end();
    return result;
}

QByteArray PlotView::pdf() const
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    QPdfWriter writer(&buffer);
    writer.setCreator("QuantScope");
    writer.setResolution(logicalDpiX());
    writer.setPageLayout(
        {QPageSize(QSizeF(savedSize) / logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch),
         QPageLayout::Portrait,
         {}});
    QCPPainter painter(&writer);
    painter.setModes(QCPPainter::pmVectorized | QCPPainter::pmNonCosmetic);
    m_canvas->drawForSaving(painter, savedSize);
    painter.end();
    return buffer.data();
}

void PlotView::setPlot(PlotData plot)
{
    m_plot = std::move(plot);
    m_placeholder->setText(m_plot.placeholder);
    m_chooseData->setVisible(m_plot.offersData);
    setCurrentIndex(m_plot.placeholder.isEmpty() ? 0 : 1);
    setAccessibleName(m_plot.placeholder.isEmpty()
                          ? tr("Plot of %1 against %2").arg(m_plot.yLabel, m_plot.xLabel)
                          : m_plot.placeholder);
    m_canvas->setAccessibleName(accessibleName());
    const QSignalBlocker silence(this);
    m_canvas->show(m_plot);
}

void PlotView::setZoom(const Zoom& zoom)
{
    const QSignalBlocker silence(this);
    if (zoom)
        m_canvas->xAxis->setRange(zoom->first, zoom->second);
    else if (m_canvas->isZoomed())
        m_canvas->showAll();
}

void PlotView::setCursorPosition(std::optional<double> x)
{
    m_canvas->setCursorPosition(x);
}

PlotView::Zoom PlotView::zoom() const
{
    const QCPRange range = m_canvas->xAxis->range();
    return m_canvas->isZoomed() ? Zoom({range.lower, range.upper}) : std::nullopt;
}

std::pair<double, double> PlotView::heights() const
{
    return {m_canvas->yAxis->range().lower, m_canvas->yAxis->range().upper};
}

const std::vector<PlotSeries>& PlotView::drawn() const
{
    return m_canvas->drawn();
}

QStringList PlotView::readout() const
{
    return m_canvas->readout();
}

void PlotView::flush()
{
    m_canvas->replot();
}

bool PlotView::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Leave)
        emit cursorMoved(std::nullopt);
    if (event->type() == QEvent::KeyPress && handleKey(static_cast<QKeyEvent*>(event)->key()))
        return true;
    return QStackedWidget::eventFilter(watched, event);
}

} // namespace quantscope
