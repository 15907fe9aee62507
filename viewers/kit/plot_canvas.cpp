#include "viewers/kit/plot_canvas.h"

#include "viewers/kit/plot_cursor.h"
#include "viewers/kit/plot_shapes.h"
#include "viewers/kit/plot_tickers.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Calls `visit(index)` for the steps of `series` that reach into `range`.
template <typename Visitor>
void forVisible(const PlotSeries& series, const QCPRange& range, const Visitor& visit)
{
    for (std::size_t i = 0; i < series.values.size(); ++i) {
        const double left = series.start + (series.step * static_cast<double>(i));
        if (left + series.step > range.lower && left < range.upper)
            visit(i);
    }
}

QCPRange spanOf(const PlotData& plot)
{
    if (plot.heat)
        return {plot.heat->whole.channels.first, plot.heat->whole.channels.end};
    if (plot.series.empty() && !plot.points.empty()) {
        // With room for the labels.
        QCPRange span(plot.points.front().x, plot.points.front().x);
        for (const PlotPoint& point : plot.points)
            span.expand(point.x);
        for (const PlotRule& rule : plot.rules)
            span.expand(rule.isLevel ? span.lower : rule.position);
        const double width = span.size() > 0 ? span.size() : 1;
        return {span.lower - (0.06 * width), span.upper + (0.2 * width)};
    }
    if (plot.series.empty())
        return {0, 1};
    QCPRange span(plot.series.front().start, plot.series.front().end());
    for (const PlotSeries& series : plot.series)
        span.expand(QCPRange(series.start, series.end()));
    for (const PlotRule& rule : plot.rules)
        span.expand(rule.isLevel ? span.lower : 1.04 * rule.position);
    if (!plot.xIsExponent)
        return span;
    const double floor = std::log10(plot.floorOfBulk());
    double first = span.upper;
    for (const PlotSeries& series : plot.series) {
        forVisible(series, {std::max(floor, span.lower), span.upper}, [&](std::size_t i) {
            if (series.values[i] > 0)
                first =
                    std::min(first, series.start + (series.step * (static_cast<double>(i) - 1)));
        });
    }
    span.lower = floor > span.lower && first < span.upper ? first : span.lower;
    return span;
}

/// As many bins as the pixels allow, but few enough for the values in view to fill them.
double binsFor(const PlotSeries& histogram, const QCPRange& range, int pixels)
{
    double visible = 0;
    forVisible(histogram, range, [&](std::size_t i) { visible += histogram.values[i]; });
    return std::clamp(3 * std::sqrt(visible), 48.0,
                      std::max(48.0, 32 * std::floor(pixels / 128.0)));
}

/// What the y axis must reach. `least` is the greater where there is nothing.
struct Heights {
    double least = HUGE_VAL;
    double greatest = -HUGE_VAL;
    bool hasStragglers = false; ///< Whether values far below the bulk have been left out.

    void add(double value)
    {
        least = std::min(least, value);
        greatest = std::max(greatest, value);
    }
};

Heights heightsOf(const PlotData& plot, const std::vector<PlotSeries>& drawn, const QCPRange& range)
{
    Heights heights;
    const double floor = plot.xIsExponent ? 0 : plot.floorOfBulk();
    const auto consider = [&](double value) {
        heights.hasStragglers = heights.hasStragglers || (value > 0 && value <= floor);
        if (std::isfinite(value) && (value > floor || !plot.logY))
            heights.add(value);
    };
    for (const PlotSeries& series : drawn) {
        forVisible(series, range, [&](std::size_t i) {
            consider(series.values[i]);
            if (!series.least.empty())
                consider(series.least[i]);
        });
    }
    for (const PlotPoint& point : plot.points)
        heights.add(point.y);
    for (const PlotRule& rule : plot.rules) {
        if (rule.isLevel)
            heights.add(rule.position);
    }
    return heights;
}

} // namespace

PlotCanvas::PlotCanvas(QWidget* parent)
    : QCustomPlot(parent)
    , m_cursor(new PlotCursor(this, m_plot, m_drawn))
{
    new PlotUnderlay(this, m_plot);
    setAutoAddPlottableToLegend(false);
    setFocusPolicy(Qt::StrongFocus);
    setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);

    axisRect()->setMinimumMargins({60, 6, 14, 0});
    setNotAntialiasedElements(QCP::aeGrid | QCP::aeAxes | QCP::aeItems);
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setSubTicks(false);
        axis->setTickLength(0, axis == xAxis ? 3 : 0);
        axis->setLabelPadding(2);
        axis->setTickLabelPadding(axis == xAxis ? 2 : 5);
        axis->setPadding(4);
    }
    connect(xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this,
            &PlotCanvas::keepInBounds);
    applyPalette();
}

void PlotCanvas::show(PlotData plot)
{
    const QCPRange span = spanOf(plot);
    const bool keepZoom = isZoomed() && plot.link == m_plot.link;
    m_plot = std::move(plot);
    m_fullRange = span;

    xAxis->setLabel(m_plot.xLabel);
    yAxis->setLabel(m_plot.yLabel);
    xAxis->setTicker(m_plot.xIsExponent ? exponentTicker()
                                        : linearTicker(m_plot.kind == PlotData::Kind::PerChannel));
    yAxis->setTicker(m_plot.logY ? logTicker(m_plot.kind == PlotData::Kind::Histogram)
                                 : linearTicker(m_plot.kind == PlotData::Kind::Histogram));
    if (m_plot.yIsPowerOfTwo)
        yAxis->setTicker(powerOfTwoTicker());
    const bool zoomsY = m_plot.heat && m_plot.heat->places;
    axisRect()->setRangeDrag(zoomsY ? Qt::Horizontal | Qt::Vertical : Qt::Horizontal);
    axisRect()->setRangeZoom(axisRect()->rangeDrag());
    yAxis->setScaleType(m_plot.logY ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    const QSignalBlocker silence(xAxis);
    xAxis->setRange(keepZoom ? xAxis->range().bounded(span.lower, span.upper) : span);
    if (const std::optional<PlotHeat>& heat = m_plot.heat; heat && heat->places)
        yAxis->setRange(heat->places->first, std::min(heat->places->end, heat->whole.places.end));
    redraw();
}

void PlotCanvas::showAll()
{
    if (const std::optional<PlotHeat>& heat = m_plot.heat; heat && heat->places)
        yAxis->setRange(heat->whole.places.first, heat->whole.places.end);
    xAxis->setRange(m_fullRange);
}

void PlotCanvas::drawForSaving(QCPPainter& painter, QSize size)
{
    const std::optional<double> cursor = m_cursor->position();
    m_cursor->setPosition(std::nullopt);
    legend->setVisible(legend->itemCount() > 0);
    toPainter(&painter, size.width(), size.height());
    legend->setVisible(false);
    m_cursor->setPosition(cursor);
    replot(rpQueuedReplot);
}

void PlotCanvas::setCursorPosition(std::optional<double> x)
{
    m_cursor->setPosition(x);
    m_cursor->layer()->replot();
}

QStringList PlotCanvas::readout() const
{
    QStringList lines;
    for (const PlotCursor::Line& line : m_cursor->lines())
        lines << line.text;
    return lines;
}

void PlotCanvas::changeEvent(QEvent* event)
{
    QCustomPlot::changeEvent(event);
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) {
        applyPalette();
        redraw();
    }
}

void PlotCanvas::resizeEvent(QResizeEvent* event)
{
    // QCustomPlot 2.1.0 reads the pixel ratio only once, before it knows its screen.
    setBufferDevicePixelRatio(devicePixelRatioF());
    redraw();
    QCustomPlot::resizeEvent(event);
}

void PlotCanvas::applyPalette()
{
    setBackground(palette().color(QPalette::Active, QPalette::Base));
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    legend->setFont(small);
    legend->setTextColor(inkColor(palette(), 0.85));
    legend->setBrush(withAlpha(inkColor(palette(), 0), 220));
    legend->setBorderPen(Qt::NoPen);
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setBasePen(axis == xAxis ? QPen(inkColor(palette(), 0.35)) : QPen(Qt::NoPen));
        axis->setTickPen(QPen(inkColor(palette(), 0.35)));
        axis->setTickLabelColor(inkColor(palette(), 0.7));
        axis->setLabelColor(inkColor(palette(), 0.7));
        axis->setTickLabelFont(small);
        axis->setLabelFont(small);
        axis->grid()->setPen(QPen(inkColor(palette(), 0.07)));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void PlotCanvas::keepInBounds(const QCPRange& range)
{
    double finest = std::min(m_fullRange.size(), m_plot.series.empty() ? 2 : HUGE_VAL);
    for (const PlotSeries& series : m_plot.series)
        finest = std::min(finest, 4 * series.step);
    QCPRange allowed = range.size() < 0.999 * finest
        ? QCPRange(range.center() - (finest / 2), range.center() + (finest / 2))
        : range;
    allowed = allowed.size() > 0.9999 * m_fullRange.size()
        ? m_fullRange
        : allowed.bounded(m_fullRange.lower, m_fullRange.upper);
    const QSignalBlocker silence(xAxis);
    xAxis->setRange(allowed);
    redraw();
}

void PlotCanvas::redraw()
{
    m_drawn = m_plot.series;
    if (m_plot.kind == PlotData::Kind::Histogram && !m_drawn.empty()) {
        const QCPRange range = xAxis->range();
        const double bins = binsFor(m_drawn.front(), range, width());
        for (PlotSeries& series : m_drawn)
            series = rebinned(series, range.size(), bins);
    }
    clearItems();
    clearGraphs();
    for (const PlotSeries& series : m_drawn) {
        if (!series.hidden)
            addSeries(*this, m_plot, series);
    }
    for (const PlotMarker& marker : m_plot.markers)
        addMarker(*this, marker);
    for (const PlotPoint& point : m_plot.points)
        addPoint(*this, point);
    fitYAxis();
    replot(rpQueuedReplot);
}

void PlotCanvas::fitYAxis()
{
    auto [least, greatest, hasStragglers] = heightsOf(m_plot, m_drawn, xAxis->range());
    if (const std::optional<PlotHeat>& heat = m_plot.heat) {
        fitHeatAxis(*heat, least, greatest);
        return;
    }
    if (least > greatest)
        least = greatest = 1;
    if (m_plot.kind == PlotData::Kind::Histogram || m_plot.startsAtZero) {
        greatest = std::max(greatest, m_plot.startsAtZero ? 0.01 : 2.0);
        yAxis->setRange(m_plot.logY ? 0.5 : 0,
                        greatest * (m_plot.logY ? std::pow(2 * greatest, 0.06) : 1.06));
    } else if (m_plot.logY) {
        const double margin = std::max(std::pow(greatest / least, 0.1), 1.1);
        // The note on what is left out needs room at the top.
        yAxis->setRange(least / margin, greatest * std::pow(margin, hasStragglers ? 2.5 : 1));
    } else {
        const double margin = std::max(
            {0.08 * (greatest - least),
             (m_plot.kind == PlotData::Kind::Scatter ? 2e-4 : 0.02) * std::abs(greatest), 1e-30});
        yAxis->setRange(least - margin, greatest + margin);
    }
}

void PlotCanvas::fitHeatAxis(const PlotHeat& heat, double least, double greatest)
{
    const Stretch whole = heat.whole.places;
    if (heat.places)
        yAxis->setRange(yAxis->range().bounded(whole.first, whole.end));
    else
        yAxis->setRange(std::min(whole.first, least - 1), std::max(whole.end, greatest + 1));
}

} // namespace quantscope
