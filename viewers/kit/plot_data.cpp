#include "viewers/kit/plot_data.h"

#include "engine/base/csv.h"

#include <algorithm>
#include <bit>
#include <iomanip>

namespace quantscope {
namespace {

std::string cellOf(double value, double base = 0)
{
    return std::isfinite(value)
        ? concat(std::setprecision(9), base == 0 ? value : std::pow(base, value))
        : "";
}

std::string rowsOf(const PlotData& plot, const PlotSeries& series)
{
    const double xBase = plot.xIsExponent ? 10 : 0;
    const double yBase = plot.yIsPowerOfTwo ? 2 : 0;
    // A channel is drawn around its number.
    const double inset = plot.kind == PlotData::Kind::PerChannel ? 0.5 : 0;
    std::string text;
    for (std::size_t i = 0; i < series.values.size(); ++i) {
        const double left = series.start + (series.step * static_cast<double>(i));
        const std::string name = plot.order.empty()
            ? plot.stepNames.value(static_cast<qsizetype>(i)).toStdString()
            : concat(plot.indexAt(left + inset));
        text += csvLine({series.name.toStdString(), name, cellOf(left + inset, xBase),
                         cellOf(left + series.step - inset, xBase),
                         cellOf(series.least.empty() ? series.values[i] : series.least[i], yBase),
                         cellOf(series.values[i], yBase), ""});
    }
    return text;
}

std::string rowsOf(const PlotData& plot, const HeatMap& map)
{
    const double yBase = plot.yIsPowerOfTwo ? 2 : 0;
    const auto edge = [](Stretch all, std::size_t index, std::size_t count) {
        return all.first + (all.size() * static_cast<double>(index) / static_cast<double>(count));
    };
    std::string text;
    for (std::size_t column = 0; column < map.columns; ++column) {
        for (std::size_t row = 0; row < map.rows; ++row)
            text += csvLine(
                {"heat", plot.stepNames.value(static_cast<qsizetype>(column)).toStdString(),
                 cellOf(edge(map.x, column, map.columns) + 0.5),
                 cellOf(edge(map.x, column + 1, map.columns) - 0.5),
                 cellOf(edge(map.y, row, map.rows), yBase),
                 cellOf(edge(map.y, row + 1, map.rows), yBase), cellOf(map.at(column, row))});
    }
    return text;
}

} // namespace

float PlotHeat::greatest() const
{
    return map.cells.empty() ? 0 : std::ranges::max(map.cells);
}

double PlotData::floorOfBulk() const
{
    // It goes by the upper tenth, since most of a pruned layer's channels may be dead.
    constexpr double upperShare = 0.1;
    constexpr double reach = 300;
    if (!xIsExponent && (!logY || kind != Kind::PerChannel))
        return 0;
    std::optional<double> least;
    for (const PlotSeries& each : series) {
        std::vector<std::pair<double, double>> weighted;
        double total = 0;
        for (std::size_t i = 0; i < each.values.size(); ++i) {
            const double value = each.values[i];
            const double x = each.start + (each.step * static_cast<double>(i));
            if (value > 0 && std::isfinite(value))
                total += weighted
                             .emplace_back(xIsExponent ? std::pow(10, x) : value,
                                           xIsExponent ? value : 1)
                             .second;
        }
        std::ranges::sort(weighted, std::greater());
        for (double seen = 0; const auto& [value, count] : weighted) {
            seen += count;
            if (seen > upperShare * total) {
                least = std::min(least.value_or(value), value);
                break;
            }
        }
    }
    return least.value_or(0) / reach;
}

double PlotData::positionOf(std::size_t index) const
{
    if (order.empty())
        return static_cast<double>(index);
    const auto step = static_cast<std::size_t>(series.front().step);
    return static_cast<double>((std::ranges::find(order, index / step) - order.begin()) * step);
}

std::size_t PlotData::indexAt(double x) const
{
    const auto index = static_cast<std::size_t>(std::max(std::floor(x + 0.5), 0.0));
    if (order.empty())
        return index;
    const auto step = static_cast<std::size_t>(series.front().step);
    return order[std::min(index / step, order.size() - 1)] * step;
}

std::string toCsv(const PlotData& plot)
{
    const std::string x = plot.xLabel.toStdString();
    const std::string y = plot.yLabel.toStdString();
    std::string text =
        csvLine({"series", "name", x + " from", x + " to", y + " from", y + " to", "heat"});
    for (const PlotSeries& series : plot.series)
        text += series.hidden ? "" : rowsOf(plot, series);
    if (plot.heat)
        text += rowsOf(plot, plot.heat->map);
    for (const PlotPoint& point : plot.points)
        text += csvLine({"point", point.name.toStdString(), cellOf(point.x), cellOf(point.x),
                         cellOf(point.y), cellOf(point.y), ""});
    return text;
}

PlotSeries rebinned(const PlotSeries& histogram, double visibleWidth, double bins)
{
    // Powers of two keep the edges in place while the user zooms.
    const auto count = static_cast<double>(histogram.values.size());
    const double wanted =
        std::clamp(visibleWidth / bins / histogram.step, 1.0, std::max(count, 1.0));
    const std::size_t factor = std::bit_floor(static_cast<std::size_t>(wanted * 1.4));
    PlotSeries merged{
        histogram.slot,   histogram.start, histogram.step * static_cast<double>(factor), {}, {},
        histogram.hidden, histogram.name};
    merged.values.resize((histogram.values.size() + factor - 1) / factor);
    for (std::size_t i = 0; i < histogram.values.size(); ++i)
        merged.values[i / factor] += histogram.values[i];
    return merged;
}

} // namespace quantscope
