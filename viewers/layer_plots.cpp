#include "viewers/layer_plots.h"

#include "viewers/words.h"

#include <QCoreApplication>

#include <algorithm>

namespace quantscope {
namespace {

struct Plots {
    Q_DECLARE_TR_FUNCTIONS(Plots)
};

constexpr std::array viewTable{
    View{Topic::Weights, Part::Weight, Figure::Values, QT_TRANSLATE_NOOP("Plots", "histogram")},
    View{Topic::Weights, Part::SecondWeight, Figure::Values,
         QT_TRANSLATE_NOOP("Plots", "second weight")},
    View{Topic::Activations, Part::Input, Figure::Values, QT_TRANSLATE_NOOP("Plots", "input")},
    View{Topic::Activations, Part::SecondInput, Figure::Values,
         QT_TRANSLATE_NOOP("Plots", "second input")},
    View{Topic::Activations, Part::Output, Figure::Values, QT_TRANSLATE_NOOP("Plots", "output")},
    View{Topic::Scales, Part::Weight, Figure::ScalePerChannel,
         QT_TRANSLATE_NOOP("Plots", "per channel")},
    View{Topic::Scales, Part::Weight, Figure::ScaleDistribution,
         QT_TRANSLATE_NOOP("Plots", "distribution")},
    View{Topic::Scales, Part::SecondWeight, Figure::ScalePerChannel,
         QT_TRANSLATE_NOOP("Plots", "second weight")},
    View{Topic::Scales, Part::Input, Figure::ScalePerChannel,
         QT_TRANSLATE_NOOP("Plots", "of the input")},
    View{Topic::Error, Part::Weight, Figure::ErrorPerChannel,
         QT_TRANSLATE_NOOP("Plots", "per channel")},
    View{Topic::Error, Part::Weight, Figure::SqnrPerChannel,
         QT_TRANSLATE_NOOP("Plots", "SQNR per channel")},
    View{Topic::Error, Part::Weight, Figure::ErrorHistogram,
         QT_TRANSLATE_NOOP("Plots", "histogram")},
    View{Topic::Error, Part::SecondWeight, Figure::ErrorPerChannel,
         QT_TRANSLATE_NOOP("Plots", "second weight")},
    View{Topic::Error, Part::Input, Figure::SqnrPerChannel,
         QT_TRANSLATE_NOOP("Plots", "input SQNR per channel")},
    View{Topic::Error, Part::Input, Figure::ErrorHistogram,
         QT_TRANSLATE_NOOP("Plots", "input histogram")},
    View{Topic::Error, Part::Output, Figure::SqnrPerLayer,
         QT_TRANSLATE_NOOP("Plots", "the file, layer by layer")},
    View{Topic::Error, Part::Weight, Figure::CodesUnlike,
         QT_TRANSLATE_NOOP("Plots", "codes unlike ONNX's"), Convention::Onnx},
    View{Topic::Error, Part::Weight, Figure::CodesUnlike,
         QT_TRANSLATE_NOOP("Plots", "codes unlike PyTorch's"), Convention::PyTorch},
    View{Topic::Error, Part::Weight, Figure::CodesUnlike,
         QT_TRANSLATE_NOOP("Plots", "codes unlike PyTorch's decomposed"),
         Convention::PyTorchDecomposed},
    View{Topic::Error, Part::Weight, Figure::CodesUnlike,
         QT_TRANSLATE_NOOP("Plots", "codes unlike Model Optimizer's"), Convention::ModelOpt},
};

PlotSeries seriesOf(int slot, const Histogram& histogram)
{
    return {slot,
            histogram.binning.lower,
            1 / double{histogram.binning.binsPerUnit},
            {histogram.counts.begin(), histogram.counts.end()}};
}

PlotSeries seriesOf(int slot, const ChannelSeries& channels)
{
    PlotSeries series{slot, -0.5, static_cast<double>(channels.step), channels.greatest};
    if (!std::ranges::equal(channels.least, channels.greatest,
                            [](double a, double b) { return !(a < b); }))
        series.least = channels.least;
    return series;
}

PlotSeries seriesOf(int slot, const TensorAnalysis& analysis, const View& view)
{
    switch (view.figure) {
    case Figure::CodesUnlike: {
        const Disagreement& found = analysis.unlike.at(static_cast<std::size_t>(view.rival));
        return found.count > 0 ? seriesOf(slot, found.values) : PlotSeries();
    }
    case Figure::Values:
        return seriesOf(slot, analysis.dequantized);
    case Figure::ScalePerChannel:
        return seriesOf(slot, analysis.scales);
    case Figure::ScaleDistribution:
        return seriesOf(slot, analysis.logScales);
    case Figure::ErrorPerChannel:
        return seriesOf(slot, analysis.rmsError);
    case Figure::SqnrPerChannel:
        return seriesOf(slot, analysis.sqnrDb);
    case Figure::ErrorHistogram:
    case Figure::SqnrPerLayer:
        break;
    }
    return seriesOf(slot, analysis.errors);
}

PlotData axesFor(const View& view, bool logCounts)
{
    const bool ofWeight = isWeight(view.part);
    const QString count = ofWeight ? Plots::tr("weights per bin") : Plots::tr("values per bin");
    const QString channel = ofWeight ? Plots::tr("output channel") : Plots::tr("input channel");
    const std::array values{Plots::tr("weight"), Plots::tr("input value"),
                            Plots::tr("second input's value"), Plots::tr("output value"),
                            Plots::tr("second weight")};
    constexpr auto histogram = PlotData::Kind::Histogram;
    constexpr auto perChannel = PlotData::Kind::PerChannel;
    switch (view.figure) {
    case Figure::Values:
        return {histogram, values.at(static_cast<std::size_t>(view.part)), count, logCounts};
    case Figure::ScalePerChannel:
        return {perChannel, channel, Plots::tr("scale"), true};
    case Figure::ScaleDistribution:
        return {histogram, Plots::tr("scale"), Plots::tr("scales per bin"), logCounts, true};
    case Figure::ErrorPerChannel:
        return {perChannel, channel, Plots::tr("RMS error"), true};
    case Figure::SqnrPerChannel:
        return {perChannel, channel,
                ofWeight ? Plots::tr("SQNR (dB)") : Plots::tr("SQNR (dB), estimated")};
    case Figure::CodesUnlike:
        return {histogram, values.front(), Plots::tr("codes that differ"), logCounts};
    case Figure::SqnrPerLayer:
        return {perChannel, Plots::tr("layer"), Plots::tr("SQNR after it (dB)")};
    case Figure::ErrorHistogram:
        break;
    }
    return {histogram, Plots::tr("dequantized − float"), count, logCounts};
}

bool hasFigures(const PlotSeries& series)
{
    return std::ranges::any_of(series.values, [](double value) { return std::isfinite(value); });
}

/// Says why nothing of `part` is drawn.
void explainAbsence(const View& view, const PartAnalysis& part, PlotData& plot)
{
    if (!part.analysis)
        plot.placeholder = toQString(part.absence);
    else if (part.analysis->scheme.isNone())
        plot.placeholder = Plots::tr("This tensor stays float. Choose a format for it on a card.");
    else if (const std::string& obstacle =
                 part.analysis->unlike.at(static_cast<std::size_t>(view.rival)).obstacle;
             view.figure == Figure::CodesUnlike)
        plot.placeholder = obstacle.empty()
            ? Plots::tr("%1 gives every weight the same code.").arg(toQString(titleOf(view.rival)))
            : toQString(obstacle);
    else if (part.analysis->stats.noise == 0)
        plot.placeholder = Plots::tr("Every value is represented exactly.");
    else
        plot.placeholder = Plots::tr("This tensor has no fixed number of channels.");
    plot.offersData = part.needsData;
}

void addLayerFigures(const std::vector<CardResult>& cards, std::optional<int> onlySlot,
                     PlotData& plot)
{
    for (const CardResult& card : cards) {
        PlotSeries series = seriesOf(card.slot, card.sqnrByLayer);
        if (!hasFigures(series) || onlySlot.value_or(card.slot) != card.slot)
            continue;
        series.start += 1; // As the table numbers the layers.
        plot.series.push_back(std::move(series));
        plot.markers.push_back({card.slot, static_cast<double>(card.layer + 1)});
    }
    if (plot.series.empty())
        plot.placeholder = Plots::tr("This is measured for a quantized file, on data.");
}

} // namespace

std::span<const View> allViews()
{
    return viewTable;
}

QString topicName(Topic topic)
{
    const std::array names{Plots::tr("Weights"), Plots::tr("Activations"), Plots::tr("Scales"),
                           Plots::tr("Error")};
    return names.at(static_cast<std::size_t>(topic));
}

QString viewName(const View& view)
{
    return Plots::tr(view.name);
}

bool isWorthOffering(const View& view, const std::vector<CardResult>& cards)
{
    return std::ranges::any_of(cards, [&view](const CardResult& card) {
        if (view.figure == Figure::SqnrPerLayer)
            return card.sqnrByLayer.channels > 0;
        return (view.part != Part::SecondInput && view.part != Part::SecondWeight)
            || !card.analysis[view.part].name.empty();
    });
}

PlotData plotFor(const View& view, const std::vector<CardResult>& cards, bool logCounts,
                 std::optional<int> onlySlot)
{
    PlotData plot = axesFor(view, logCounts);
    plot.link = QString::number(static_cast<int>(view.part)) + plot.xLabel;
    if (view.figure == Figure::SqnrPerLayer) {
        addLayerFigures(cards, onlySlot, plot);
        return plot;
    }
    const PartAnalysis* first = nullptr;
    for (const CardResult& card : cards) {
        const PartAnalysis& part = card.analysis[view.part];
        const bool hidden = onlySlot && *onlySlot != card.slot;
        first = first == nullptr && !hidden ? &part : first;
        if (!part.analysis)
            continue;
        const TensorAnalysis& analysis = *part.analysis;
        if (view.figure == Figure::Values && plot.series.empty())
            plot.series.push_back(seriesOf(floatSlot, analysis.values));
        if (PlotSeries series = seriesOf(card.slot, analysis, view); hasFigures(series)) {
            series.hidden = hidden;
            plot.series.push_back(std::move(series));
        }
        if (view.figure == Figure::Values && !hidden && !analysis.scheme.isNone()) {
            plot.markers.push_back({card.slot, analysis.representable.lower});
            plot.markers.push_back({card.slot, analysis.representable.upper});
        }
    }
    if (first == nullptr)
        plot.placeholder = Plots::tr("There is nothing to show for this card.");
    else if (std::ranges::all_of(plot.series, &PlotSeries::hidden))
        explainAbsence(view, *first, plot);
    return plot;
}

} // namespace quantscope
