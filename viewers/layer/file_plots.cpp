#include "viewers/layer/file_plots.h"

#include "viewers/layer/layer_plots.h"

#include <QCoreApplication>

namespace quantscope {
namespace {

struct FilePlots {
    Q_DECLARE_TR_FUNCTIONS(FilePlots)
};

PlotData withSeries(PlotData plot, const FileLayer& layer, PlotSeries series)
{
    if (layer.weights.isNone())
        return {.placeholder = FilePlots::tr("This layer has no quantized weights.")};
    if (!layer.hasCodes())
        return {.placeholder = FilePlots::tr("In this type, a weight has no code of its own.")};
    series.slot = 1;
    plot.series.push_back(std::move(series));
    return plot;
}

} // namespace

PlotData codesPlot(const FileLayer& layer)
{
    return withSeries(
        {PlotData::Kind::Histogram, FilePlots::tr("code"), FilePlots::tr("weights per bin"), true},
        layer, seriesOf(layer.codes));
}

PlotData scalesPlot(const FileLayer& layer)
{
    const std::array groups{FilePlots::tr("the whole tensor"), FilePlots::tr("channel"),
                            FilePlots::tr("block")};
    return withSeries({PlotData::Kind::PerChannel,
                       groups.at(static_cast<std::size_t>(layer.weights.granularity)),
                       FilePlots::tr("scale"), true},
                      layer, seriesOf(layer.scales));
}

} // namespace quantscope
