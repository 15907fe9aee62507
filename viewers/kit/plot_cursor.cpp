#include "viewers/kit/plot_cursor.h"

#include "viewers/kit/words.h"

namespace quantscope {
namespace {

std::optional<std::size_t> stepAt(const PlotSeries& series, double x)
{
    if (x < series.start || x >= series.end())
        return std::nullopt;
    return std::min(static_cast<std::size_t>((x - series.start) / series.step),
                    series.values.size() - 1);
}

QString figureAt(const PlotSeries& series, double x, const PlotData& plot)
{
    const std::optional<std::size_t> step = stepAt(series, x);
    if (plot.kind == PlotData::Kind::Histogram)
        return QLocale().toString(step ? std::llround(series.values[*step]) : 0);
    if (!step || !std::isfinite(series.values[*step]))
        return "–";
    const auto text = [&plot](double value) {
        return shortNumber(plot.yIsPowerOfTwo ? std::exp2(value) : value);
    };
    const QString greatest = text(series.values[*step]);
    const QString least = series.least.empty() ? greatest : text(series.least[*step]);
    return least == greatest ? greatest : least + " … " + greatest;
}

} // namespace

PlotCursor::PlotCursor(QCustomPlot* plot, const PlotData& data,
                       const std::vector<PlotSeries>& drawn)
    : QCPLayerable(plot, "overlay")
    , m_data(data)
    , m_drawn(drawn)
{
}

QString PlotCursor::heading(double x) const
{
    if (m_data.kind != PlotData::Kind::PerChannel)
        return m_data.xLabel + ' ' + shortNumber(m_data.xIsExponent ? std::pow(10, x) : x);
    const auto width = m_drawn.empty() ? 1 : static_cast<std::size_t>(m_drawn.front().step);
    const std::size_t first = m_data.indexAt(x) / width * width;
    if (!m_data.stepNames.isEmpty())
        return QString::number(first) + "  "
            + m_data.stepNames.value(static_cast<qsizetype>(first) - 1).right(48);
    return (m_data.order.empty() ? m_data.xLabel : tr("channel")) + ' '
        + (width == 1 ? QString::number(first)
                      : QString("%1–%2").arg(first).arg(first + width - 1));
}

std::vector<PlotCursor::Line> PlotCursor::lines() const
{
    if (!m_position || (m_drawn.empty() && !m_data.heat)
        || !parentPlot()->xAxis->range().contains(*m_position))
        return {};
    std::vector<Line> result{{std::nullopt, heading(*m_position)}};
    for (const PlotSeries& series : m_drawn) {
        QString name = series.slot == floatSlot ? tr("float") : series.name.section(' ', 0, 0);
        if (series.dashed)
            name += tr(" clipping");
        if (!series.hidden)
            result.push_back({series.slot,
                              (name.isEmpty() ? slotLetter(series.slot) : name) + "  "
                                  + figureAt(series, *m_position, m_data)});
    }
    return result;
}

void PlotCursor::applyDefaultAntialiasingHint(QCPPainter* painter) const
{
    painter->setAntialiasing(false);
}

void PlotCursor::draw(QCPPainter* painter)
{
    const std::vector<Line> readout = lines();
    if (!m_position || readout.empty())
        return;
    const QPalette& palette = parentPlot()->palette();
    const QRect area = parentPlot()->axisRect()->rect();
    const double x = parentPlot()->xAxis->coordToPixel(*m_position);
    painter->setPen(inkColor(palette, 0.6));
    painter->drawLine(QLineF(x, area.top(), x, area.bottom()));

    painter->setFont(parentPlot()->xAxis->tickLabelFont());
    const QFontMetrics metrics = painter->fontMetrics();
    constexpr int padding = 6;
    constexpr int chip = 8;
    int width = 0;
    for (const Line& line : readout)
        width = std::max(width,
                         metrics.horizontalAdvance(line.text) + (line.slot ? chip + padding : 0));
    QRectF box(x + 8, area.top() + 2, width + (2 * padding),
               (metrics.height() * static_cast<double>(readout.size())) + padding);
    if (box.right() > area.right())
        box.moveLeft(std::max(x - 8 - box.width(), 0.0));

    painter->setAntialiasing(true);
    painter->setPen(inkColor(palette, 0.25));
    painter->setBrush(withAlpha(inkColor(palette, 0), 235));
    painter->drawRoundedRect(box, 4, 4);
    QRectF row(box.left() + padding, box.top() + (padding / 2.0), width, metrics.height());
    for (const Line& line : readout) {
        if (line.slot)
            painter->fillRect(QRectF(row.left(), row.center().y() - (chip / 2.0), chip, chip),
                              slotColor(*line.slot, palette));
        painter->setPen(inkColor(palette, line.slot ? 1 : 0.7));
        painter->drawText(row.adjusted(line.slot ? chip + padding : 0, 0, 1, 0), Qt::AlignVCenter,
                          line.text);
        row.translate(0, metrics.height());
    }
}

} // namespace quantscope
