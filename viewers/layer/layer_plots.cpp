#include "viewers/layer/layer_plots.h"

#include "engine/plan/float16_risks.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QCoreApplication>

#include <algorithm>
#include <numeric>

namespace quantscope {

PlotSeries seriesOf(const Histogram& histogram)
{
    return {.start = histogram.binning.lower,
            .step = 1 / double{histogram.binning.binsPerUnit},
            .values = {histogram.counts.begin(), histogram.counts.end()}};
}

PlotSeries seriesOf(const ChannelSeries& channels)
{
    PlotSeries series{
        .start = -0.5, .step = static_cast<double>(channels.step), .values = channels.greatest};
    if (!std::ranges::equal(channels.least, channels.greatest,
                            [](double a, double b) { return !(a < b); }))
        series.least = channels.least;
    return series;
}

namespace {

struct Plots {
    Q_DECLARE_TR_FUNCTIONS(Plots)
};

PlotSeries seriesOf(const Curve& curve)
{
    return {.start = curve.x.first,
            .step =
                curve.x.size() / static_cast<double>(std::max<std::size_t>(curve.values.size(), 1)),
            .values = curve.values};
}

/// The value that sets a scale has next to no error, which would stretch a logarithmic axis.
PlotSeries withoutNearZeros(PlotSeries series)
{
    const double greatest = std::accumulate(series.values.begin(), series.values.end(), 0.0,
                                            [](double a, double b) { return std::fmax(a, b); });
    std::ranges::replace_if(
        series.values, [=](double value) { return value < greatest * 1e-5; }, NAN);
    return series;
}

/// What one card adds to the plot; empty where it has nothing for this view.
PlotSeries seriesOf(const TensorAnalysis& analysis, const View& view)
{
    const Closeup& closeup = analysis.closeup;
    const Disagreement& unlike = analysis.unlike.at(static_cast<std::size_t>(view.rival));
    switch (view.figure) {
    case ViewKind::Values:
        return seriesOf(analysis.dequantized);
    case ViewKind::ScalePerChannel:
        return seriesOf(analysis.scales);
    case ViewKind::ScaleDistribution:
        return seriesOf(analysis.logScales);
    case ViewKind::ErrorPerChannel:
        return seriesOf(analysis.rmsError);
    case ViewKind::SqnrPerChannel:
        return seriesOf(analysis.sqnrDb);
    case ViewKind::ErrorHistogram:
        return seriesOf(analysis.errors);
    case ViewKind::CodesUnlike:
        return unlike.count > 0 ? seriesOf(unlike.values) : PlotSeries();
    case ViewKind::Codes:
        return seriesOf(closeup.codes);
    case ViewKind::SqnrByClip:
        return seriesOf(closeup.sqnrByClip);
    case ViewKind::ZeroPoints:
        return seriesOf(closeup.zeroPoints);
    case ViewKind::ErrorByValue:
        return withoutNearZeros(seriesOf(closeup.errorByValue));
    case ViewKind::ClippingAndRounding:
        return seriesOf(closeup.roundingError);
    default:
        return {};
    }
}

PlotData axesFor(const View& view, bool logCounts, bool showsResult)
{
    const bool ofWeight = isWeight(view.part);
    const QString count = ofWeight ? Plots::tr("weights per bin") : Plots::tr("values per bin");
    const QString channel =
        ofWeight || showsResult ? Plots::tr("output channel") : Plots::tr("input channel");
    const QString value =
        std::array{Plots::tr("weight"),
                   showsResult ? Plots::tr("result value") : Plots::tr("input value"),
                   Plots::tr("second input's value"), Plots::tr("output value"),
                   Plots::tr("second weight")}
            .at(static_cast<std::size_t>(view.part));
    const QString rms = ofWeight ? Plots::tr("RMS error") : Plots::tr("RMS error, estimated");
    using enum PlotData::Kind;
    switch (view.figure) {
    case ViewKind::Values:
        return {Histogram, value, count, logCounts};
    case ViewKind::ScalePerChannel:
        return {PerChannel, channel, Plots::tr("scale"), true};
    case ViewKind::ScaleDistribution:
        return {Histogram, Plots::tr("scale"), Plots::tr("scales per bin"), logCounts, true};
    case ViewKind::ErrorPerChannel:
    case ViewKind::ClippingAndRounding:
        return {PerChannel, channel, rms, true};
    case ViewKind::SqnrPerChannel:
        return {PerChannel, channel,
                ofWeight ? Plots::tr("SQNR (dB)") : Plots::tr("SQNR (dB), estimated")};
    case ViewKind::CodesUnlike:
        return {Histogram, value, Plots::tr("codes that differ"), logCounts};
    case ViewKind::SqnrPerLayer:
        return {PerChannel, Plots::tr("layer"), Plots::tr("SQNR after it (dB)")};
    case ViewKind::Codes:
        return {Histogram, Plots::tr("code"), ofWeight ? count : Plots::tr("sampled values"),
                logCounts};
    case ViewKind::Ranges:
        return {PerChannel, channel, value};
    case ViewKind::SortedRanges:
        return {PerChannel, Plots::tr("rank of the channel"), value};
    case ViewKind::SqnrByClip:
        return {Curve, Plots::tr("clip at this magnitude"), Plots::tr("SQNR (dB)")};
    case ViewKind::ZeroPoints:
        return {Histogram, Plots::tr("zero point"), Plots::tr("groups per bin"), logCounts};
    case ViewKind::ErrorMap:
        return {PerChannel, channel, Plots::tr("place in the channel")};
    case ViewKind::ErrorByValue:
        return {Curve, value, rms, true};
    case ViewKind::ErrorHistogram:
        break;
    }
    return {Histogram, Plots::tr("dequantized − float"), count, logCounts};
}

bool hasFigures(const PlotSeries& series)
{
    return std::ranges::any_of(series.values, [](double value) { return std::isfinite(value); });
}

/// Says why nothing of `card` is drawn.
QString absenceOf(const View& view, const CardResult& card)
{
    const PartAnalysis& part = card.analysis[view.part];
    if (!part.analysis || !part.absence.empty())
        return toQString(part.absence);
    if (part.analysis->scheme.isNone())
        return Plots::tr("This tensor stays float. Choose a format for it on a card.");
    if (card.isFile && view.figure >= ViewKind::CodesUnlike)
        return Plots::tr("This view is for cards, and not for a quantized file.");
    const std::string& obstacle =
        part.analysis->unlike.at(static_cast<std::size_t>(view.rival)).obstacle;
    if (view.figure == ViewKind::CodesUnlike)
        return obstacle.empty()
            ? Plots::tr("%1 gives every weight the same code.").arg(toQString(titleOf(view.rival)))
            : toQString(obstacle);
    if (view.figure == ViewKind::SqnrByClip && part.analysis->scheme.dynamic)
        return Plots::tr("A dynamic range clips nothing.");
    if (part.analysis->stats.noise == 0)
        return Plots::tr("Every value is represented exactly.");
    return view.part == Part::Weight ? Plots::tr("Measuring…")
                                     : Plots::tr("This tensor has no fixed number of channels.");
}

void addLayerFigures(const std::vector<CardResult>& cards, std::optional<int> onlySlot,
                     PlotData& plot)
{
    for (const CardResult& card : cards) {
        PlotSeries series = seriesOf(card.sqnrByLayer);
        if (!hasFigures(series) || onlySlot.value_or(card.slot) != card.slot)
            continue;
        series.slot = card.slot;
        series.start += 1; // As the table numbers the layers.
        plot.series.push_back(std::move(series));
        plot.markers.push_back({card.slot, static_cast<double>(card.layer + 1)});
    }
    if (plot.series.empty())
        plot.placeholder = Plots::tr("This is measured for a quantized file, on data.");
}

/// The float values' own figures, which are the same for every card.
void addFloatSeries(const View& view, const TensorAnalysis& analysis, PlotData& plot)
{
    PlotSeries series = view.figure == ViewKind::Values ? seriesOf(analysis.values)
                                                        : seriesOf(analysis.closeup.ranges);
    if (view.figure == ViewKind::SortedRanges && !series.least.empty()) {
        const PlotSeries byChannel = series;
        plot.order.resize(series.values.size());
        std::iota(plot.order.begin(), plot.order.end(), 0);
        std::ranges::stable_sort(plot.order, std::greater(), [&](std::size_t i) {
            return std::fmax(0, std::fmax(-byChannel.least[i], byChannel.values[i]));
        });
        for (std::size_t place = 0; place < plot.order.size(); ++place) {
            series.values[place] = byChannel.values[plot.order[place]];
            series.least[place] = byChannel.least[plot.order[place]];
        }
    }
    series.name = Plots::tr("float");
    for (const float end : {analysis.range.lower, analysis.range.upper}) {
        if (view.figure == ViewKind::Values && std::abs(end) > nearFloat16Overflow)
            plot.rules.push_back({.position = std::copysign(greatestFloat16, end),
                                  .name = Plots::tr("float16 ends")});
    }
    if (hasFigures(series))
        plot.series.push_back(std::move(series));
}

/// The channels' ranges after recovery, over the float model's.
void addRescaledRanges(const View& view, const CardResult& card, const TensorAnalysis& analysis,
                       PlotData& plot)
{
    PlotData own;
    addFloatSeries(view, analysis, own);
    for (PlotSeries& series : own.series) {
        series.slot = card.slot;
        series.name = card.isRotated ? Plots::tr("rotated") : Plots::tr("rescaled");
        if (card.slot == pinnedSlot)
            series.name = Plots::tr("pinned");
        plot.series.push_back(std::move(series));
    }
}

/// In a column of its own, a rescaled layer is drawn over its own float values.
void addFloatSeries(const View& view, const std::vector<CardResult>& cards,
                    std::optional<int> onlySlot, const TensorAnalysis& usual, PlotData& plot)
{
    const TensorAnalysis* shown = &usual;
    for (const CardResult& card : cards) {
        const std::optional<TensorAnalysis>& own = card.analysis[view.part].analysis;
        if (own && card.isRescaled && onlySlot == card.slot)
            shown = &*own;
    }
    addFloatSeries(view, *shown, plot);
}

void addMarks(const View& view, const CardResult& card, const TensorAnalysis& analysis,
              PlotData& plot)
{
    const Range kept = analysis.representable;
    if (analysis.scheme.isNone())
        return;
    if (view.figure == ViewKind::Values) {
        const bool moves = !card.isFile && card.slot >= 0 && isClippable(analysis.scheme)
            && (view.part == Part::Weight || view.part == Part::Input);
        plot.markers.push_back(
            {card.slot, kept.lower, moves ? PlotMarker::Kind::LowerClip : PlotMarker::Kind::Fixed});
        plot.markers.push_back(
            {card.slot, kept.upper, moves ? PlotMarker::Kind::UpperClip : PlotMarker::Kind::Fixed});
        plot.levels.push_back({card.slot, analysis.closeup.levels});
    } else if (view.figure == ViewKind::SqnrByClip && !analysis.closeup.sqnrByClip.values.empty()) {
        const Range reached = analysis.range.within(kept).withZero();
        plot.points.push_back({reached.amax(), analysis.stats.sqnr().db, card.slot, {}});
    } else if (view.figure == ViewKind::ErrorMap && card.slot != pinnedSlot
               && analysis.closeup.errorMap.columns > 0) {
        // One map has room for one card, the last. Channels are drawn around their numbers.
        plot.heat = {card.slot, analysis.closeup.errorMap, analysis.closeup.whole};
        for (Stretch* channels : {&plot.heat->map.x, &plot.heat->whole.channels})
            *channels = {channels->first - 0.5, channels->end - 0.5};
    }
}

void addCard(const View& view, const CardResult& card, const TensorAnalysis& analysis, bool hidden,
             PlotData& plot)
{
    const QString name = slotLetter(card.slot) + ' '
        + toQString(analysis.scheme, isWeight(view.part) ? Role::Weight : Role::Activation);
    const auto add = [&](PlotSeries series, const QString& suffix) {
        series.slot = card.slot;
        series.hidden = hidden;
        series.name = name + suffix;
        series.dashed = !suffix.isEmpty();
        if (hasFigures(series))
            plot.series.push_back(std::move(series));
    };
    // A rotation is for the rare outliers, which an estimate from a few rows would leave out.
    const bool showsRotation = card.isRotated && view.figure == ViewKind::Values
        && view.part == Part::Input && (analysis.estimated || analysis.scheme.isNone());
    add(showsRotation ? seriesOf(analysis.values) : seriesOf(analysis, view), {});
    if (view.figure == ViewKind::ClippingAndRounding)
        add(seriesOf(analysis.closeup.clippingError), Plots::tr(", clipping"));
    if (!hidden)
        addMarks(view, card, analysis, plot);
}

void markPickedChannel(const View& view, const CloseupRequest& focus, PlotData& plot)
{
    plot.isPickable = plot.kind == PlotData::Kind::PerChannel
        && (view.part == Part::Weight || view.part == Part::Input);
    if (const std::optional<std::size_t> channel =
            view.part == Part::Weight ? focus.weightChannel : focus.inputChannel;
        channel && plot.isPickable)
        plot.markers.push_back({floatSlot, plot.positionOf(*channel), PlotMarker::Kind::Pick});
}

} // namespace

bool isWorthOffering(const View& view, const std::vector<CardResult>& cards)
{
    return std::ranges::any_of(cards, [&view](const CardResult& card) {
        if (view.figure == ViewKind::SqnrPerLayer)
            return card.sqnrByLayer.channels > 0;
        return (view.part != Part::SecondInput && view.part != Part::SecondWeight)
            || !card.analysis[view.part].name.empty();
    });
}

PlotData plotFor(const View& view, const std::vector<CardResult>& cards, bool logCounts,
                 std::optional<int> onlySlot, const CloseupRequest& focus)
{
    PlotData plot = axesFor(view, logCounts, !cards.empty() && cards.front().showsResult);
    plot.link = QString::number(static_cast<int>(view.part)) + plot.xLabel
        + (view.figure == ViewKind::ErrorMap ? plot.yLabel : "");
    if (view.figure == ViewKind::SqnrPerLayer) {
        addLayerFigures(cards, onlySlot, plot);
        return plot;
    }
    const bool showsFloat = view.figure == ViewKind::Values || view.figure == ViewKind::Ranges
        || view.figure == ViewKind::SortedRanges;
    const CardResult* first = nullptr;
    for (const CardResult& card : cards) {
        const std::optional<TensorAnalysis>& analysis = card.analysis[view.part].analysis;
        const bool hidden = onlySlot && *onlySlot != card.slot;
        first = first == nullptr && !hidden ? &card : first;
        if (!analysis)
            continue;
        if (showsFloat && plot.series.empty())
            addFloatSeries(view, cards, onlySlot, *analysis, plot);
        if (showsFloat && view.figure != ViewKind::Values && card.isRescaled && !onlySlot)
            addRescaledRanges(view, card, *analysis, plot);
        addCard(view, card, *analysis, hidden, plot);
    }
    markPickedChannel(view, focus, plot);
    if (plot.heat && focus.heat)
        plot.heat->places = focus.heat->places;
    if (first == nullptr) {
        plot.placeholder = Plots::tr("There is nothing to show for this card.");
    } else if (!plot.heat && std::ranges::all_of(plot.series, &PlotSeries::hidden)) {
        plot.placeholder = absenceOf(view, *first);
        plot.offersData = first->analysis[view.part].needsData;
    }
    return plot;
}

} // namespace quantscope
