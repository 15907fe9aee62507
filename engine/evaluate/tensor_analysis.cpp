#include "engine/evaluate/tensor_analysis.h"

#include "engine/base/parallel.h"
#include "engine/plan/activation_params.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::uint32_t scaleBins = 256;

/// Leaves room for dequantized values, which 4 bits can put a fourteenth of the span outside it.
Binning valueBinning(Range range)
{
    range = range.withZero();
    const double margin = 0.08 * (double{range.upper} - range.lower);
    return Binning::over(range.lower - margin, range.upper + margin, TensorAnalysis::histogramBins);
}

/// Bins that hold every error of values within `ranges`: half a step, or whatever is clipped off.
Binning errorBinning(const QuantParams& params, const GroupRanges& ranges)
{
    double bound = 0;
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        const Range kept = representable(params[group], params.codes);
        const Range full = ranges[group];
        const double rounding = std::min(params.scales[group] / 2, full.withZero().amax());
        bound = std::max(
            {bound, rounding, double{kept.lower} - full.lower, double{full.upper} - kept.upper});
    }
    return Binning::over(-1.02 * bound, 1.02 * bound, TensorAnalysis::histogramBins);
}

/// An all-zero group has scale 1 by convention, which says nothing and would dwarf the others.
bool isBlank(const GroupRanges& ranges, std::size_t group)
{
    return ranges[group].withZero().amax() == 0;
}

void describeCodes(const QuantParams& params, const GroupRanges& ranges, TensorAnalysis& result)
{
    result.scaleCount = params.scales.size();
    for (std::size_t group = 0; group < ranges.size(); ++group) {
        const Range kept =
            isBlank(ranges, group) ? Range() : representable(params[group], params.codes);
        result.representable = {std::min(result.representable.lower, kept.lower),
                                std::max(result.representable.upper, kept.upper)};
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

/// Fills in all but the scheme and the bits. `result.range` is set; `ranges` cover the groups.
void measureTensor(const Tensor& tensor, std::optional<std::int64_t> channelAxis,
                   const QuantParams& params, const GroupRanges& ranges, Detail detail,
                   const Backend& backend, TensorAnalysis& result)
{
    MeasureRequest request{.channelAxis = channelAxis};
    if (detail == Detail::Plots) {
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

/// Shares each bin of the summary out over the equal bins that it overlaps.
Histogram spreadOver(const ValueSummary& summary, Binning binning)
{
    Histogram histogram(binning);
    for (const ValueSummary::Bin& bin : summary.bins()) {
        const std::uint32_t last = binning.binOf(bin.upper);
        std::uint64_t given = 0;
        for (std::uint32_t target = binning.binOf(bin.lower); target < last; ++target) {
            const double edge = binning.lower + ((target + 1) / double{binning.binsPerUnit});
            const double share =
                std::clamp((edge - bin.lower) / (double{bin.upper} - bin.lower), 0.0, 1.0);
            // The bin's two ends are real values, and stay where they are.
            const std::uint64_t below =
                1 + std::llround(share * static_cast<double>(bin.count - 2));
            histogram.counts[target] += below - given;
            given = below;
        }
        histogram.counts[last] += bin.count - given;
    }
    return histogram;
}

/// Makes a histogram of a sample stand for `total` values.
void scaleUp(Histogram& histogram, std::uint64_t sampled, std::uint64_t total)
{
    for (std::uint64_t& count : histogram.counts)
        count = std::llround(static_cast<double>(count) * static_cast<double>(total)
                             / static_cast<double>(sampled));
}

void analyzePerTensor(const ActivationSummary& summary, QuantParams params, Detail detail,
                      const Backend& backend, TensorAnalysis& result)
{
    GroupRanges ranges(1);
    ranges.set(0, result.range);
    describeCodes(params, ranges, result);
    if (detail == Detail::Plots) {
        result.dequantized = Histogram(valueBinning(result.range));
        result.errors = Histogram(errorBinning(params, ranges));
    }
    for (const auto& [value, count] : summary.values().points()) {
        const float restored = roundTrip(value, params[0], params.codes);
        result.stats.add(value, restored - value, isClipped(value, params[0], params.codes), count);
        result.dequantized.add(restored, count);
        result.errors.add(restored - value, count);
    }
    if (detail == Detail::Plots && summary.hasChannels()) {
        const Tensor rows = summary.sampledRows();
        params.grouping = Grouping::perTensor(rows.shape());
        describeScales(params, ranges, Grouping::perChannel(rows.shape(), 1), result);
        describeChannelErrors(backend.measure(rows, params, {.channelAxis = 1}), result);
    }
}

void analyzeSampledRows(const ActivationSummary& summary, Detail detail, const Backend& backend,
                        TensorAnalysis& result)
{
    const Tensor rows = summary.sampledRows();
    const Quantizer quantizer = quantizerForRows(result.scheme, rows);
    const bool blocked = result.scheme.granularity == Granularity::Block;
    const GroupRanges ranges =
        blocked ? backend.ranges(rows, quantizer.grouping) : summary.channelRanges();
    measureTensor(rows, 1, backend.chooseParams(rows, quantizer, ranges), ranges, detail, backend,
                  result);
    result.estimated = true;
    if (blocked)
        result.bitsPerElement = quantizer.storedBits() / static_cast<double>(rows.size());
    scaleUp(result.dequantized, rows.size(), summary.values().finiteCount());
    scaleUp(result.errors, rows.size(), summary.values().finiteCount());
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

TensorAnalysis analyzeWeight(const Tensor& weight, const TensorAxes& axes,
                             const std::optional<Quantizer>& quantizer, Detail detail,
                             const Backend& backend, const Job& job)
{
    // Any quantizer will do to count the float values.
    const Quantizer used = quantizer
        ? *quantizer
        : Quantizer::fit({.format = Format::Int8}, Role::Weight, weight.shape(), axes);
    const GroupRanges ranges = backend.ranges(weight, used.grouping);
    TensorAnalysis result{.scheme = used.scheme,
                          .bitsPerElement = used.storedBits() / static_cast<double>(weight.size()),
                          .range = ranges.overall()};
    measureTensor(weight, axes.channel, backend.chooseParams(weight, used, ranges, job), ranges,
                  detail, backend, result);
    if (quantizer)
        return result;
    return {.stats = {.count = weight.size(), .signal = result.stats.signal},
            .bitsPerElement = static_cast<double>(bitWidth(weight.dtype())),
            .range = result.range,
            .values = std::move(result.values)};
}

TensorAnalysis analyzeStored(const Tensor& weight, std::optional<std::int64_t> channelAxis,
                             const QuantizedTensor& stored, std::span<const double> gains,
                             Detail detail)
{
    QuantParams params = stored.params;
    const Grouping channels = Grouping::byChannel(weight.shape(), channelAxis);
    const std::vector<std::int32_t> codes = unpackCodes(stored.codes);
    std::vector<float> restored(codes.size());
    GroupRanges ranges(params.scales.size());
    Measurement measured = Measurement::blank({}, channels.groupCount());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t group = params.grouping.groupOf(i);
        const std::size_t channel = channels.groupOf(i);
        const double gain = gains.size() == channels.groupCount() ? gains[channel] : 1;
        const float value = floatAt(weight, i);
        restored[i] = static_cast<float>(dequantizeValue(codes[i], params[group]) * gain);
        const double error = restored[i] - value;
        ranges.set(group,
                   {std::min(ranges.lower[group], value), std::max(ranges.upper[group], value)});
        measured.totals.add(
            value, error, isClipped(static_cast<float>(value / gain), params[group], params.codes));
        measured.channelSignal[channel] += double{value} * value;
        measured.channelNoise[channel] += error * error;
    }

    const Quantizer quantizer = quantizerOf(params, channelAxis);
    TensorAnalysis result{.scheme = quantizer.scheme,
                          .stats = measured.totals,
                          .bitsPerElement =
                              quantizer.storedBits() / static_cast<double>(codes.size()),
                          .range = ranges.overall(),
                          .representable = {std::ranges::min(restored), std::ranges::max(restored)},
                          .scaleCount = params.scales.size()};
    if (detail == Detail::Figures || result.stats.sqnr().status == Sqnr::Status::NonFinite)
        return result;
    for (float& scale : params.scales)
        scale = std::max(std::abs(scale), FLT_MIN);
    describeScales(params, ranges, channels, result);
    describeChannelErrors(measured, result);
    result.values = result.dequantized = Histogram(valueBinning(result.range));
    result.errors =
        Histogram(Binning::over(-1.02 * result.stats.maxAbsError, 1.02 * result.stats.maxAbsError,
                                TensorAnalysis::histogramBins));
    for (std::size_t i = 0; i < codes.size(); ++i) {
        result.values.add(floatAt(weight, i));
        result.dequantized.add(restored[i]);
        result.errors.add(restored[i] - floatAt(weight, i));
    }
    return result;
}

Quantizer quantizerOf(const QuantParams& params, std::optional<std::int64_t> channelAxis)
{
    const Grouping& grouping = params.grouping;
    const std::int32_t middle = affineFor({}, {params.codes, true}).zeroPoint;
    Scheme scheme{.format = params.format,
                  .granularity = grouping.granularity,
                  .blockSize =
                      grouping.isBlocked() ? static_cast<std::int64_t>(grouping.blockSize) : 0,
                  .symmetric = std::ranges::count(params.zeroPoints, middle)
                      == std::ssize(params.zeroPoints)};
    if (grouping.granularity == Granularity::Channel
        && channelAxis != static_cast<std::int64_t>(grouping.axis))
        scheme.axis = grouping.axis;
    return {scheme, {params.codes, scheme.symmetric}, grouping, {}};
}

TensorAnalysis analyzeStored(const ActivationSummary& summary, const QuantParams& params,
                             Detail detail, const Backend& backend)
{
    TensorAnalysis result{.scheme = quantizerOf(params).scheme,
                          .bitsPerElement = static_cast<double>(infoOf(params.format).bits),
                          .range = summary.values().range()};
    analyzePerTensor(summary, params, detail, backend, result);
    if (detail == Detail::Plots)
        result.values = spreadOver(summary.values(), valueBinning(result.range));
    return result;
}

TensorAnalysis analyzeActivation(const ActivationSummary& summary, const Scheme& scheme,
                                 Detail detail, const Backend& backend)
{
    TensorAnalysis result{.scheme = scheme,
                          .bitsPerElement = static_cast<double>(infoOf(scheme.format).bits),
                          .range = summary.values().range()};
    if (scheme.isNone())
        result.stats.count = summary.values().finiteCount();
    else if (scheme.granularity == Granularity::Tensor
             || (scheme.granularity == Granularity::Channel && summary.channelRanges().size() == 1))
        analyzePerTensor(summary, chooseActivationParams(summary, scheme, backend).params, detail,
                         backend, result);
    else
        analyzeSampledRows(summary, detail, backend, result);
    if (detail == Detail::Plots)
        result.values = spreadOver(summary.values(), valueBinning(result.range));
    return result;
}

} // namespace quantscope
