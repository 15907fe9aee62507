#include "viewers/model/accuracy_plots.h"

#include "viewers/kit/words.h"

#include <QCoreApplication>

#include <algorithm>

namespace quantscope {
namespace {

struct AccuracyPlots {
    Q_DECLARE_TR_FUNCTIONS(AccuracyPlots)
};

/// Anything higher is the noise of float arithmetic, and would flatten the rest of the plot.
constexpr double highestDb = 100;

/// A result that is not finite is drawn at 0 dB, which is as bad as no signal at all.
double heightOf(const Sqnr& sqnr)
{
    return std::isfinite(sqnr.rank()) || sqnr.rank() > 0 ? std::min(sqnr.rank(), highestDb) : 0;
}

/// The error's RMS over the signal's. Anything that is worse than no signal is drawn as that.
double errorPercent(const Sqnr& sqnr)
{
    return 100 * std::pow(10, -std::max(sqnr.rank(), 0.0) / 20);
}

PlotSeries seriesOf(const Diagnosis& diagnosis, const QStringList& names, int slot,
                    const QString& name,
                    const std::function<std::optional<Sqnr>(const LayerDiagnosis&)>& figureOf)
{
    PlotSeries series{
        .slot = slot, .start = 0.5, .values = std::vector<double>(names.size(), NAN), .name = name};
    for (const LayerDiagnosis& layer : diagnosis.layers) {
        if (const std::optional<Sqnr> sqnr = figureOf(layer))
            series.values.at(layer.layer) = errorPercent(*sqnr);
    }
    return series;
}

PlotData plotByLayer(const QStringList& names, const QString& yLabel,
                     std::vector<PlotSeries> series)
{
    return {.kind = PlotData::Kind::PerChannel,
            .xLabel = AccuracyPlots::tr("layer"),
            .yLabel = yLabel,
            .link = "layers",
            .series = std::move(series),
            .startsAtZero = true,
            .isPickable = true,
            .stepNames = names};
}

} // namespace

PlotData harmPlot(const Diagnosis& diagnosis, const QStringList& names)
{
    return plotByLayer(
        names, AccuracyPlots::tr("error of the output (%)"),
        {seriesOf(diagnosis, names, floatSlot, AccuracyPlots::tr("weights"),
                  [](const LayerDiagnosis& layer) { return layer.alone.weights; }),
         seriesOf(diagnosis, names, recipeSlot, AccuracyPlots::tr("activations"),
                  [](const LayerDiagnosis& layer) { return layer.alone.activations; })});
}

PlotData buildUpPlot(const Diagnosis& diagnosis, const QStringList& names)
{
    return plotByLayer(names, AccuracyPlots::tr("error after the layer (%)"),
                       {seriesOf(diagnosis, names, recipeSlot, AccuracyPlots::tr("built up"),
                                 &LayerDiagnosis::builtUp)});
}

PlotData tradeOffPlot(const Tuning& tuning, const SearchRequest& request)
{
    const bool isOfDrop = std::ranges::count(request.goals, Goal::Kind::MaxDrop, &Goal::kind) > 0;
    const bool isOfSpeed = request.preference == Preference::Speed
        && std::ranges::count(tuning.points, std::optional<double>(), &TradeOff::speed) == 0;
    const double unit = tuning.floatBytes >= 10'000'000 ? 1e6 : 1e3;
    const QString size =
        unit > 1e3 ? AccuracyPlots::tr("size (MB)") : AccuracyPlots::tr("size (kB)");
    PlotData plot{.kind = PlotData::Kind::Scatter,
                  .xLabel = isOfSpeed ? AccuracyPlots::tr("speed (times float's)") : size,
                  .yLabel = isOfDrop ? AccuracyPlots::tr("top-1 drop (points)")
                                     : AccuracyPlots::tr("output SQNR (dB)")};
    if (tuning.check.samples == 0) {
        plot.placeholder = AccuracyPlots::tr("Without data, accuracy is unmeasured.");
        return plot;
    }
    for (std::size_t i = 0; i < tuning.points.size(); ++i) {
        const TradeOff& point = tuning.points[i];
        const bool isAnswer = tuning.answer == i;
        plot.points.push_back(
            {isOfSpeed ? point.speed.value_or(1) : static_cast<double>(point.bytes) / unit,
             isOfDrop ? dropOf(point.figures).value_or(0) : heightOf(sqnrOf(point.figures)),
             isAnswer ? recipeSlot : floatSlot, toQString(point.name), false, isAnswer});
    }
    for (const Goal& goal : request.goals) {
        if (goal.kind == (isOfSpeed ? Goal::Kind::MinSpeedup : Goal::Kind::MaxSize))
            plot.markers.push_back({recipeSlot, isOfSpeed ? goal.value : goal.value / unit});
    }
    return plot;
}

} // namespace quantscope
