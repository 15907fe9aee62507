#include "engine/analysis/analysis_parts.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::uint32_t scaleBins = 256;

/// An all-zero group has scale 1 by convention, which says nothing and would dwarf the others.
bool isBlank(const GroupRanges& ranges, std::size_t group)
{
    return ranges[group].withZero().amax() == 0;
}

} // namespace

ChannelSeries::ChannelSeries(std::size_t channelCount)
    : channels(channelCount)
    , step(std::max<std::size_t>(divideRoundingUp(channelCount, maxPoints), 1))
    , least(divideRoundingUp(channelCount, step), std::numeric_limits<double>::quiet_NaN())
    , greatest(least)
{
}

void ChannelSeries::add(std::size_t channel, double value)
{
    if (!std::isfinite(value))
        return;
    const std::size_t point = channel / step;
    least[point] = std::fmin(least[point], value);
    greatest[point] = std::fmax(greatest[point], value);
}

Binning valueBinning(Range range)
{
    range = range.withZero();
    const double margin = 0.08 * (double{range.upper} - range.lower);
    return Binning::over(range.lower - margin, range.upper + margin, TensorAnalysis::histogramBins);
}

Binning errorBinning(const QuantParams& params, const GroupRanges& ranges)
{
    const Codec codec = params.codec();
    double bound = 0;
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        const Range kept = codec.representable(params.of(group));
        const Range full = ranges[group];
        const double rounding = std::min(codec.halfStep(params.of(group)), full.withZero().amax());
        bound = std::max(
            {bound, rounding, double{kept.lower} - full.lower, double{full.upper} - kept.upper});
    }
    return Binning::over(-1.02 * bound, 1.02 * bound, TensorAnalysis::histogramBins);
}

void describeCodes(const QuantParams& params, const GroupRanges& ranges, TensorAnalysis& result)
{
    const Codec codec = params.codec();
    result.scaleCount = params.scales.size();
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        const Range kept = isBlank(ranges, group) ? Range() : codec.representable(params.of(group));
        result.representable = {std::min(result.representable.lower, kept.lower),
                                std::max(result.representable.upper, kept.upper)};
        const float step = params.scales[group] * (codec.grid.isFloat() ? codec.grid.decode(1) : 1);
        if (!isBlank(ranges, group) && (result.finestStep == 0 || step < result.finestStep))
            result.finestStep = step;
    }
}

void describeScales(const QuantParams& params, const GroupRanges& ranges, const Grouping& channels,
                    TensorAnalysis& result)
{
    const Grouping& grouping = params.grouping;
    const bool onChannelAxis =
        channels.granularity == Granularity::Channel && grouping.axis == channels.axis;
    const bool oneChannelEach =
        grouping.granularity != Granularity::Tensor && grouping.isBlocked() != onChannelAxis;
    result.scales = ChannelSeries(channels.groupCount());
    Range span{FLT_MAX, 0};
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        if (isBlank(ranges, group))
            continue;
        const float scale = params.scales[group];
        span = {std::min(span.lower, scale), std::max(span.upper, scale)};
        if (oneChannelEach)
            result.scales.add(channels.groupOf(extentOf(grouping, group).first), scale);
    }
    if (span.upper == 0)
        return;
    for (std::size_t channel = 0; !oneChannelEach && channel < channels.groupCount(); ++channel) {
        result.scales.add(channel, span.lower);
        result.scales.add(channel, span.upper);
    }
    result.logScales = Histogram(
        Binning::over(std::log10(span.lower) - 0.02, std::log10(span.upper) + 0.02, scaleBins));
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        if (!isBlank(ranges, group))
            result.logScales.add(std::log10(params.scales[group]));
    }
}

void describeChannelErrors(const Measurement& measured, TensorAnalysis& result)
{
    const std::size_t channels = measured.channelNoise.size();
    const double perChannel =
        static_cast<double>(measured.totals.count) / static_cast<double>(channels);
    result.rmsError = result.sqnrDb = ChannelSeries(channels);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        result.rmsError.add(channel, std::sqrt(measured.channelNoise[channel] / perChannel));
        result.sqnrDb.add(
            channel,
            Sqnr::from(measured.channelSignal[channel], measured.channelNoise[channel]).rank());
    }
}

void measureTensor(const Tensor& tensor, std::optional<std::int64_t> channelAxis,
                   const QuantParams& params, const GroupRanges& ranges, Detail detail,
                   const Backend& backend, TensorAnalysis& result)
{
    MeasureRequest request{.channelAxis = channelAxis};
    if (detail != Detail::Figures) {
        request.values = request.dequantized = valueBinning(result.range);
        request.errors = errorBinning(params, ranges);
    }
    Measurement measured = backend.measure(tensor, params, request);
    result.stats = measured.totals;
    describeCodes(params, ranges, result);
    if (detail == Detail::Figures)
        return;
    describeScales(params, ranges, Grouping::byChannel(tensor.shape(), channelAxis), result);
    describeChannelErrors(measured, result);
    result.values = std::move(measured.values);
    result.dequantized = std::move(measured.dequantized);
    result.errors = std::move(measured.errors);
}

void measureRestored(const Tensor& tensor, std::span<const float> restored,
                     std::optional<std::int64_t> channelAxis, Detail detail, TensorAnalysis& result)
{
    const Grouping channels = Grouping::byChannel(tensor.shape(), channelAxis);
    Measurement measured = Measurement::blank({}, channels.groupCount());
    for (std::size_t i = 0; i < restored.size(); ++i) {
        const float value = floatAt(tensor, i);
        const double error = restored[i] - value;
        const std::size_t channel = channels.groupOf(i);
        measured.totals.add(value, error, false);
        measured.channelSignal[channel] += double{value} * value;
        measured.channelNoise[channel] += error * error;
    }
    measured.totals.clippedCount = result.stats.clippedCount;
    measured.totals.clippingNoise = std::min(result.stats.clippingNoise, measured.totals.noise);
    result.stats = measured.totals;
    if (detail == Detail::Figures || result.stats.sqnr().status == Sqnr::Status::NonFinite)
        return;
    describeChannelErrors(measured, result);
    result.values = result.dequantized = Histogram(valueBinning(result.range));
    const double bound = 1.02 * result.stats.maxAbsError;
    result.errors = Histogram(Binning::over(-bound, bound, TensorAnalysis::histogramBins));
    for (std::size_t i = 0; i < restored.size(); ++i) {
        result.values.add(floatAt(tensor, i));
        result.dequantized.add(restored[i]);
        result.errors.add(restored[i] - floatAt(tensor, i));
    }
}

} // namespace quantscope
