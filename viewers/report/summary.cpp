#include "viewers/report/summary.h"

#include "viewers/kit/words.h"
#include "viewers/model/accuracy_plots.h"
#include "viewers/report/plot_picture.h"

#include <QCoreApplication>

namespace quantscope {
namespace {

struct Summary {
    Q_DECLARE_TR_FUNCTIONS(Summary)
};

PlotData plotOfLayers(const Model& model, const QString& yLabel,
                      const std::function<double(std::size_t)>& figureOf)
{
    QStringList names;
    PlotSeries series{.slot = recipeSlot, .start = 0.5};
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        names << toQString(model.layers()[i].id);
        series.values.push_back(figureOf(i));
    }
    return plotByLayer(names, yLabel, {series});
}

PlotData shareOfHarmPlot(const Model& model, const Prediction& prediction)
{
    return plotOfLayers(model, Summary::tr("predicted share of the harm (%)"), [&](std::size_t i) {
        return 100 * prediction.layers.at(i).share.value_or(NAN);
    });
}

SummaryPictures drawPlots(const std::vector<PlotData>& plots)
{
    SummaryPictures pictures;
    std::ignore = drawWithoutDisplay([&] {
        for (const PlotData& plot : plots) {
            if (!plot.stepNames.isEmpty())
                pictures.push_back({Summary::tr("By layer: %1").arg(plot.yLabel).toStdString(),
                                    plotPicture(plot).toStdString()});
        }
        return std::string();
    });
    return pictures;
}

} // namespace

SummaryPictures drawExport(const Model& model, const Plan& plan,
                           const std::optional<Prediction>& prediction)
{
    const auto bitsOf = [&](std::size_t i) -> double {
        const std::vector<LayerWeight>& weights = model.layers()[i].weights;
        if (weights.empty())
            return NAN;
        const std::optional<Quantizer>& quantizer = plan.layers.at(i).weights.front();
        const Tensor& values = weights.front().values;
        if (quantizer)
            return quantizer->storedBits() / static_cast<double>(values.size());
        return static_cast<double>(plan.destination.isFloat16() ? 16 : bitWidth(values.dtype()));
    };
    std::vector plots{plotOfLayers(model, Summary::tr("bits for each weight"), bitsOf)};
    if (prediction)
        plots.push_back(shareOfHarmPlot(model, *prediction));
    return drawPlots(plots);
}

SummaryPictures drawHarm(const Model& model, const Prediction& prediction)
{
    return drawPlots({shareOfHarmPlot(model, prediction)});
}

SummaryPictures drawComparison(const Model& model, const FileComparison& comparison)
{
    if (!comparison.harm.empty())
        return drawPlots(
            {plotOfLayers(model, Summary::tr("predicted KL divergence"),
                          [&](std::size_t i) { return comparison.harm.at(i).ofTask(); })});
    const ChannelSeries& sqnr = comparison.sqnrByLayer;
    return drawPlots(
        {plotOfLayers(model, Summary::tr("error after the layer (%)"), [&](std::size_t i) {
            return i < sqnr.channels ? errorPercent(sqnr.least.at(i / sqnr.step)) : NAN;
        })});
}

std::string summaryHtml(const std::string& text, const SummaryPictures& pictures)
{
    // A notebook would read what stands between two dollar signs as a formula, but not in a <pre>.
    QString html = "<div><pre style=\"max-height: 24em; overflow: auto\">"
        + QString::fromStdString(text).toHtmlEscaped() + "</pre>";
    for (const auto& [description, png] : pictures)
        html += R"(<img style="display: block; width: 100%; max-width: 900px" alt=")"
            + toQString(description).toHtmlEscaped() + "\" src=\"data:image/png;base64,"
            + QByteArray::fromStdString(png).toBase64() + "\">";
    return (html + "</div>").toStdString();
}

} // namespace quantscope
