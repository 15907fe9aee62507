#include "viewers/model/accuracy_plots.h"

#include "viewers/kit/words.h"

#include <QCoreApplication>

#include <algorithm>

namespace quantscope {
namespace {

struct AccuracyPlots {
    Q_DECLARE_TR_FUNCTIONS(AccuracyPlots)
};

PlotSeries seriesOf(const Diagnosis& diagnosis, const QStringList& names, int slot,
                    const QString& name,
                    const std::function<std::optional<Sqnr>(const LayerDiagnosis&)>& figureOf)
{
    PlotSeries series{
        .slot = slot, .start = 0.5, .values = std::vector<double>(names.size(), NAN), .name = name};
    for (const LayerDiagnosis& layer : diagnosis.layers) {
        if (const std::optional<Sqnr> sqnr = figureOf(layer))
            series.values.at(layer.layer) = errorPercent(sqnr->rank());
    }
    return series;
}

} // namespace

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

double errorPercent(double sqnrDb)
{
    return 100 * std::pow(10, -std::max(sqnrDb, 0.0) / 20);
}

PlotData harmPlot(const Diagnosis& diagnosis, const QStringList& names)
{
    return plotByLayer(
        names, AccuracyPlots::tr("predicted output error (%)"),
        {seriesOf(diagnosis, names, floatSlot, AccuracyPlots::tr("weights"),
                  [](const LayerDiagnosis& layer) { return layer.predicted.weights; }),
         seriesOf(diagnosis, names, recipeSlot, AccuracyPlots::tr("activations"),
                  [](const LayerDiagnosis& layer) { return layer.predicted.activations; }),
         seriesOf(diagnosis, names, 0, AccuracyPlots::tr("result"),
                  [](const LayerDiagnosis& layer) { return layer.predicted.result; })});
}

PlotData buildUpPlot(const Diagnosis& diagnosis, const QStringList& names)
{
    return plotByLayer(names, AccuracyPlots::tr("error after the layer (%)"),
                       {seriesOf(diagnosis, names, recipeSlot, AccuracyPlots::tr("built up"),
                                 &LayerDiagnosis::builtUp)});
}

} // namespace quantscope
