#include "viewers/model/size_slider.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace quantscope {
namespace {

/// No answer changes for more, and the curve would be flat where it matters.
constexpr double topDb = 60;

} // namespace

SizeSlider::SizeSlider(QWidget* parent)
    : QAbstractSlider(parent)
{
    setOrientation(Qt::Horizontal);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    setAccessibleName(tr("Size of the export"));
    connect(this, &QAbstractSlider::actionTriggered, this, [this](int action) {
        if (action != SliderMove)
            emit chosen(sliderPosition());
    });
    setPoints({});
}

QSize SizeSlider::sizeHint() const
{
    return {200, 4 * fontMetrics().height()};
}

void SizeSlider::setPoints(std::vector<SizeCurve::Point> points, const QString& absence)
{
    m_points = std::move(points);
    m_absence = absence;
    setRange(0, std::max(static_cast<int>(m_points.size()) - 1, 0));
    setPageStep(std::max(maximum() / 10, 1));
    setEnabled(!m_points.empty());
    setCursor(Qt::SizeHorCursor);
    update();
}

void SizeSlider::setPresent(const SizeCurve::Point& present)
{
    m_present = present;
    if (!m_points.empty() && !isSliderDown())
        setValue(pointNear(pixelOf(present).x()));
    update();
}

QRectF SizeSlider::plotArea() const
{
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("00 dB") + 8, 7, -10,
                                   -fontMetrics().height() - 1);
}

/// Sizes are on a logarithmic axis, so that 4 to 8 bits get as much room as 16 to 32.
QPointF SizeSlider::pixelOf(const SizeCurve::Point& point) const
{
    const auto logOf = [](const SizeCurve::Point& each) {
        return std::log(static_cast<double>(each.bytes) + 1);
    };
    const double span = std::max(logOf(m_points.back()) - logOf(m_points.front()), 1e-9);
    const QRectF area = plotArea();
    return {area.left()
                + (area.width()
                   * std::clamp((logOf(point) - logOf(m_points.front())) / span, 0.0, 1.0)),
            area.bottom()
                - (area.height() * std::clamp(point.noise.sqnr().rank() / topDb, 0.0, 1.0))};
}

int SizeSlider::pointNear(double x) const
{
    return static_cast<int>(std::ranges::min_element(m_points, {},
                                                     [&](const SizeCurve::Point& point) {
                                                         return std::abs(pixelOf(point).x() - x);
                                                     })
                            - m_points.begin());
}

void SizeSlider::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(inkColor(palette(), hasFocus() ? 0.45 : 0.14));
    painter.setBrush(inkColor(palette(), 0));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    painter.setPen(inkColor(palette(), 0.64));
    if (m_points.empty()) {
        painter.drawText(rect().adjusted(8, 0, -8, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         m_absence);
        return;
    }
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    painter.setFont(small);
    const QRectF area = plotArea();
    const QRectF below(area.bottomLeft(), QPointF(area.right() + 4, height()));
    const QRectF beside(QPointF(0, area.top() - 5), area.bottomLeft() + QPointF(-6, 5));
    painter.drawText(below, Qt::AlignLeft | Qt::AlignVCenter, bytesText(m_points.front().bytes));
    painter.drawText(below, Qt::AlignCenter, tr("size"));
    painter.drawText(below, Qt::AlignRight | Qt::AlignVCenter, bytesText(m_points.back().bytes));
    painter.drawText(beside, Qt::AlignRight | Qt::AlignTop, tr("%1 dB").arg(topDb));
    painter.drawText(beside, Qt::AlignRight | Qt::AlignBottom, tr("0 dB"));

    QPolygonF curve;
    for (const SizeCurve::Point& point : m_points)
        curve << pixelOf(point);
    const QColor color = palette().color(QPalette::Link);
    painter.setPen(Qt::NoPen);
    painter.setBrush(withAlpha(color, 36));
    painter.drawPolygon(QPolygonF(curve)
                        << QPointF(curve.back().x(), area.bottom()) << area.bottomLeft());
    painter.setPen(QPen(color, 1.5));
    painter.drawPolyline(curve);
    const QPointF handle = curve.at(sliderPosition());
    painter.drawLine(QPointF(handle.x(), area.top()), QPointF(handle.x(), area.bottom()));
    painter.setBrush(inkColor(palette(), 0));
    painter.drawEllipse(handle, 5.5, 5.5);
    if (m_present) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(slotColor(recipeSlot, palette()));
        painter.drawEllipse(pixelOf(*m_present), 3.5, 3.5);
    }
}

void SizeSlider::mousePressEvent(QMouseEvent* event)
{
    if (event->button() != Qt::LeftButton)
        return;
    setSliderPosition(pointNear(event->position().x()));
    setSliderDown(true);
    emit sliderMoved(sliderPosition());
}

void SizeSlider::mouseMoveEvent(QMouseEvent* event)
{
    if (isSliderDown())
        setSliderPosition(pointNear(event->position().x()));
}

void SizeSlider::mouseReleaseEvent(QMouseEvent* event)
{
    if (!isSliderDown() || event->button() != Qt::LeftButton)
        return;
    setSliderDown(false);
    emit chosen(sliderPosition());
}

/// Scrolling past it must not replace the recipe.
void SizeSlider::wheelEvent(QWheelEvent* event)
{
    event->ignore();
}

} // namespace quantscope
