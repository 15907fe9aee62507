#include "viewers/kit/plot_shapes.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Where an empty bin is drawn on a logarithmic axis: below anything that it shows.
constexpr double emptyCount = 1e-3;
constexpr double minLevelPixels = 7;

QCPGraph* addLine(QCustomPlot& canvas, const PlotData& plot, const PlotSeries& series,
                  const std::vector<double>& values)
{
    const bool isHistogram = plot.kind == PlotData::Kind::Histogram;
    const double ground = plot.logY ? emptyCount : 0;
    QVector<QCPGraphData> points;
    if (isHistogram)
        points.append({series.start, ground});
    for (std::size_t i = 0; i < values.size(); ++i) {
        double value = values[i];
        if (plot.logY && value <= 0)
            value = isHistogram ? emptyCount : qQNaN();
        const double left = series.start + (series.step * static_cast<double>(i));
        if (plot.kind != PlotData::Kind::Curve) {
            points.append({left, value});
            points.append({left + series.step, value});
        } else if (!std::isnan(value)) {
            points.append({left + (series.step / 2), value});
        }
    }
    if (isHistogram)
        points.append({series.end(), ground});
    QCPGraph* graph = canvas.addGraph();
    graph->setAdaptiveSampling(false);
    graph->data()->set(points, true);
    return graph;
}

/// Steps that are narrower than a pixel become a band from their least to their greatest. That
/// keeps every outlier, and Qt draws it many times faster than the zigzag.
PlotSeries atScreenSize(const QCustomPlot& canvas, const PlotData& plot, const PlotSeries& series)
{
    const double perPixel =
        canvas.xAxis->range().size() / series.step / std::max(canvas.width(), 1);
    if (plot.kind != PlotData::Kind::PerChannel || perPixel < 1)
        return series;
    const auto factor = static_cast<std::size_t>(std::ceil(2 * perPixel));
    PlotSeries merged = series;
    merged.step *= static_cast<double>(factor);
    merged.values.assign((series.values.size() + factor - 1) / factor, NAN);
    merged.least = merged.values;
    const std::vector<double>& lows = series.least.empty() ? series.values : series.least;
    for (std::size_t i = 0; i < series.values.size(); ++i) {
        merged.values[i / factor] = std::fmax(merged.values[i / factor], series.values[i]);
        if (!plot.logY || lows[i] > 0)
            merged.least[i / factor] = std::fmin(merged.least[i / factor], lows[i]);
    }
    if (series.least.empty() && (series.slot == floatSlot || plot.startsAtZero))
        merged.least.clear(); // It is filled down to the axis.
    return merged;
}

} // namespace

void addSeries(QCustomPlot& canvas, const PlotData& plot, const PlotSeries& whole)
{
    const PlotSeries series = atScreenSize(canvas, plot, whole);
    const QColor color = slotColor(series.slot, canvas.palette());
    QCPGraph* top = addLine(canvas, plot, series, series.values);
    top->setName(series.name);
    if (!series.name.isEmpty())
        top->addToLegend();
    // Antialiased pens wider than a pixel take Qt long to stroke.
    const bool dense = canvas.xAxis->range().size() / series.step > canvas.width() / 3.0;
    const bool isFloat = series.slot == floatSlot;
    top->setPen(QPen(withAlpha(color, dense ? 190 : 235), dense ? 1 : 1.4,
                     series.dashed ? Qt::DotLine : Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin));
    // A fill alone would hide a single channel that stands out.
    const QPen outline = plot.kind == PlotData::Kind::PerChannel
        ? QPen(inkColor(canvas.palette(), 0.75), 1)
        : QPen(withAlpha(color, 150), 1);
    if (isFloat)
        top->setPen(outline);
    if (isFloat)
        top->setBrush(withAlpha(color, series.least.empty() ? 85 : 130));
    else if (plot.startsAtZero
             || (plot.kind == PlotData::Kind::Histogram && plot.series.front().slot != floatSlot))
        top->setBrush(withAlpha(color, plot.startsAtZero ? 110 : 40));
    if (series.least.empty())
        return;
    QCPGraph* bottom = addLine(canvas, plot, series, series.least);
    bottom->setPen(isFloat ? outline : QPen(withAlpha(color, plot.heat ? 235 : 110), 1));
    if (!isFloat)
        top->setBrush(withAlpha(color, plot.heat ? 22 : 45));
    top->setChannelFillGraph(bottom);
}

void addMarker(QCustomPlot& canvas, const PlotMarker& marker)
{
    auto* line = new QCPItemStraightLine(&canvas);
    QPen pen(inkColor(canvas.palette(), 0.75), 1);
    if (marker.kind != PlotMarker::Kind::Pick) {
        pen.setColor(slotColor(marker.slot, canvas.palette()));
        // Cards often end at the same value; staggered dashes keep each of them in sight.
        pen.setDashPattern({4, 4});
        pen.setDashOffset((4 * (marker.slot % 2)) + (2 * (marker.slot / 2 % 2)));
    }
    line->setPen(pen);
    line->point1->setCoords(marker.position, 1);
    line->point2->setCoords(marker.position, 2);
    if (!marker.isClipLine())
        return;
    auto* handle = new QCPItemTracer(&canvas);
    handle->setAntialiased(true);
    handle->setStyle(QCPItemTracer::tsCircle);
    handle->setSize(PlotMarker::handlePixels - 4);
    handle->setPen(QPen(inkColor(canvas.palette(), 0)));
    handle->setBrush(pen.color());
    handle->position->setTypeY(QCPItemPosition::ptAbsolute);
    handle->position->setCoords(marker.position, marker.handleY());
}

void addPoint(QCustomPlot& canvas, const PlotPoint& point)
{
    const QColor color = slotColor(point.slot, canvas.palette());
    QCPGraph* graph = canvas.addGraph();
    graph->addData(point.x, point.y);
    graph->setLineStyle(QCPGraph::lsNone);
    graph->setScatterStyle({QCPScatterStyle::ssCircle, QPen(color, 1.3),
                            point.isHollow ? QBrush() : QBrush(color),
                            point.slot >= 0 ? 10.0 : 7.0});
}

bool areApart(const PlotLevels& levels, const QCPAxis& axis)
{
    const auto inView = std::ranges::count_if(
        levels.values, [&](float level) { return axis.range().contains(level); });
    return inView > 0 && static_cast<double>(inView) * minLevelPixels <= axis.axisRect()->width();
}

PlotUnderlay::PlotUnderlay(QCustomPlot* canvas, const PlotData& plot)
    : QCPLayerable(canvas, "grid")
    , m_plot(plot)
{
}

void PlotUnderlay::applyDefaultAntialiasingHint(QCPPainter* painter) const
{
    painter->setAntialiasing(false);
}

QRect PlotUnderlay::clipRect() const
{
    return parentPlot()->axisRect()->rect();
}

void PlotUnderlay::drawHeat(QCPPainter& painter, const PlotHeat& heat) const
{
    const HeatMap& map = heat.map;
    const float greatest = heat.greatest();
    const QColor color = heat.slot == floatSlot ? inkColor(parentPlot()->palette(), 0.85)
                                                : slotColor(heat.slot, parentPlot()->palette());
    QImage image(static_cast<int>(map.columns), static_cast<int>(map.rows), QImage::Format_ARGB32);
    for (std::size_t row = 0; row < map.rows; ++row) {
        auto* line = reinterpret_cast<QRgb*>(image.scanLine(static_cast<int>(map.rows - 1 - row)));
        for (std::size_t column = 0; column < map.columns; ++column) {
            const float cell = map.at(column, row);
            const double share = cell > 0 ? std::pow(cell / greatest, heat.gamma) : 0;
            line[column] =
                qRgba(color.red(), color.green(), color.blue(), static_cast<int>(255 * share));
        }
    }
    const auto corner = [this](double x, double y) {
        return QPointF(parentPlot()->xAxis->coordToPixel(x), parentPlot()->yAxis->coordToPixel(y));
    };
    painter.drawImage(QRectF(corner(map.x.first, map.y.end), corner(map.x.end, map.y.first)),
                      image);
}

void PlotUnderlay::drawNames(QCPPainter& painter) const
{
    const auto dotOf = [this](const PlotPoint& point) {
        return QRectF(parentPlot()->xAxis->coordToPixel(point.x) - 4,
                      parentPlot()->yAxis->coordToPixel(point.y) - 4, 8, 8);
    };
    std::vector<QRectF> taken;
    std::ranges::transform(m_plot.points, std::back_inserter(taken), dotOf);
    for (const PlotRule& rule : m_plot.rules) {
        if (!rule.isLevel) // Its name is at the foot of the line.
            taken.emplace_back(parentPlot()->xAxis->coordToPixel(rule.position),
                               clipRect().bottom() - 16, 36, 16);
    }
    const auto isFree = [&](const QRectF& place) {
        return QRectF(clipRect()).contains(place)
            && std::ranges::none_of(taken,
                                    [&](const QRectF& other) { return other.intersects(place); });
    };
    std::vector<PlotPoint> named = m_plot.points;
    std::erase_if(named, [](const PlotPoint& point) { return !point.isLabelled; });
    std::ranges::stable_partition(named, [](const PlotPoint& point) { return point.slot >= 0; });
    painter.setFont(parentPlot()->xAxis->tickLabelFont());
    for (const PlotPoint& point : named) {
        const QRectF dot = dotOf(point);
        const QSizeF size(painter.fontMetrics().horizontalAdvance(point.name),
                          painter.fontMetrics().ascent() + 1);
        const QRectF right({dot.right() + 5, dot.center().y() - (size.height() / 2)}, size);
        const QRectF left = right.translated(-size.width() - dot.width() - 10, 0);
        const std::array places{right, left, left.translated(4, -10), right.translated(-4, 10),
                                right.translated(-4, -10)};
        if (const auto* place = std::ranges::find_if(places, isFree); place != places.end()) {
            painter.setPen(slotColor(point.slot, parentPlot()->palette()));
            painter.drawText(taken.emplace_back(*place), Qt::AlignCenter | Qt::TextDontClip,
                             point.name);
        }
    }
}

void PlotUnderlay::drawRules(QCPPainter& painter) const
{
    const QRectF area = clipRect();
    painter.setFont(parentPlot()->xAxis->tickLabelFont());
    for (const PlotRule& rule : m_plot.rules) {
        painter.setPen(QPen(slotColor(rule.slot, parentPlot()->palette()), 1, Qt::DashLine));
        if (rule.isLevel) {
            const double y = parentPlot()->yAxis->coordToPixel(rule.position);
            painter.drawLine(QLineF(area.left(), y, area.right(), y));
            const bool fitsAbove = y - area.top() > painter.fontMetrics().height();
            painter.drawText(
                QRectF(area.left() + 3, y - (fitsAbove ? 20 : 0), area.width() - 3, 20),
                Qt::AlignHCenter | (fitsAbove ? Qt::AlignBottom : Qt::AlignTop), rule.name);
        } else {
            const double x = parentPlot()->xAxis->coordToPixel(rule.position);
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
            const double width = painter.fontMetrics().horizontalAdvance(rule.name);
            // A histogram fills the foot of the plot.
            const bool isRaised = m_plot.kind == PlotData::Kind::Histogram;
            painter.drawText(QPointF(x + 4 + width > area.right() ? x - 4 - width : x + 4,
                                     isRaised ? area.center().y() : area.bottom() - 4),
                             rule.name);
        }
    }
}

void PlotUnderlay::drawStragglers(QCPPainter& painter) const
{
    const double floor = m_plot.floorOfBulk();
    if (floor <= 0)
        return;
    const QRectF area = clipRect();
    double most = 0;
    for (const PlotSeries& series : m_plot.series) {
        double count = 0;
        for (std::size_t i = 0; i < series.values.size() && !series.hidden; ++i) {
            const double x = series.start + (series.step * (static_cast<double>(i) + 0.5));
            const double value = series.least.empty() ? series.values[i] : series.least[i];
            if (m_plot.xIsExponent) {
                count += x + series.step < std::log10(floor) ? value : 0;
            } else if (value > 0 && value < std::min(floor, parentPlot()->yAxis->range().lower)) {
                ++count;
                const QPointF tip(parentPlot()->xAxis->coordToPixel(x), area.bottom());
                painter.setPen(Qt::NoPen);
                painter.setBrush(slotColor(series.slot, parentPlot()->palette()));
                painter.drawPolygon(QPolygonF({tip, tip + QPointF(-4, -7), tip + QPointF(4, -7)}));
            }
        }
        most = std::max(most, count);
    }
    if (most == 0)
        return;
    painter.setFont(parentPlot()->xAxis->tickLabelFont());
    painter.setPen(inkColor(parentPlot()->palette(), 0.7));
    painter.drawText(
        area.adjusted(3, 0, -3, 0),
        Qt::AlignTop | (m_plot.xIsExponent ? Qt::AlignLeft : Qt::AlignRight),
        (m_plot.xIsExponent ? tr("◀ %1 far smaller") : tr("▼ %1 far below the axis")).arg(most));
}

void PlotUnderlay::draw(QCPPainter* painter)
{
    drawRules(*painter);
    drawStragglers(*painter);
    drawNames(*painter);
    if (const std::optional<PlotHeat>& heat = m_plot.heat)
        drawHeat(*painter, *heat);
    const QRect area = clipRect();
    for (const PlotLevels& levels : m_plot.levels) {
        if (!areApart(levels, *parentPlot()->xAxis))
            continue;
        painter->setPen(withAlpha(slotColor(levels.slot, parentPlot()->palette()), 60));
        for (const float level : levels.values) {
            if (const double x = parentPlot()->xAxis->coordToPixel(level);
                parentPlot()->xAxis->range().contains(level))
                painter->drawLine(QLineF(x, area.top(), x, area.bottom()));
        }
    }
}

} // namespace quantscope
