#include "engine/analysis/analysis_parts.h"
#include "engine/plan/activation_params.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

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

/// Each of `stages` has one scale.
void analyzePerTensor(const ActivationSummary& summary, std::vector<QuantParams> stages,
                      const Scope& scope, const Backend& backend, TensorAnalysis& result)
{
    const Detail detail = scope.detail;
    GroupRanges ranges(1);
    ranges.set(0, result.range);
    describeCodes(stages.front(), ranges, result);
    if (detail != Detail::Figures) {
        const auto reach = [&](const QuantParams& stage) {
            return errorBinning(stage, ranges).upper();
        };
        result.dequantized = Histogram(valueBinning(result.range));
        result.errors = Histogram(errorBinning(std::ranges::max(stages, {}, reach), ranges));
    }
    for (const auto& [value, count] : summary.values().points()) {
        float restored = value;
        bool isClipped = false;
        for (const QuantParams& stage : stages) {
            isClipped = isClipped || stage.codec().clips(restored, stage.of(0));
            restored = stage.codec().roundTrip(restored, stage.of(0));
        }
        result.stats.add(value, restored - value, isClipped, count);
        result.dequantized.add(restored, count);
        result.errors.add(restored - value, count);
    }
    if (detail != Detail::Figures && summary.hasChannels()) {
        const Tensor rows = summary.sampledRows();
        QuantParams& params = stages.front();
        params.grouping = Grouping::perTensor(rows.shape());
        describeScales(params, ranges, Grouping::perChannel(rows.shape(), 1), result);
        describeChannelErrors(backend.measure(rows, params, {.channelAxis = 1}), result);
        result.closeup = lookCloser({rows, 1, params, ranges, std::nullopt, std::nullopt},
                                    scope.closeup, backend);
    }
}

/// What one stage rounds `rows` with, and the ranges of its groups.
std::pair<QuantParams, GroupRanges> fitToRows(const ActivationSummary& summary, const Scheme& stage,
                                              const Tensor& rows, const Backend& backend)
{
    Quantizer quantizer = quantizerForRows(stage, rows).forTensorRange(summary.values().range());
    if (stage.granularity == Granularity::Tensor && stage.dynamic) {
        quantizer.grouping = Grouping::perChannel(rows.shape(), 0);
        return {quantizer.paramsFor(summary.sampledFeedRanges()), summary.sampledFeedRanges()};
    }
    if (stage.granularity == Granularity::Tensor) {
        QuantParams params = chooseActivationParams(summary, stage, backend).params;
        params.grouping = quantizer.grouping;
        return {params, backend.ranges(rows, params.grouping)};
    }
    // A dynamic scale per channel is taken at its worst, over all the samples.
    const GroupRanges ranges = stage.granularity == Granularity::Block
        ? backend.ranges(rows, quantizer.grouping)
        : summary.channelRanges();
    return {backend.chooseParams(rows, quantizer, ranges), ranges};
}

void analyzeSampledRows(const ActivationSummary& summary, const Scope& scope,
                        const Backend& backend, TensorAnalysis& result)
{
    const Detail detail = scope.detail;
    const Tensor rows = summary.sampledRows();
    const std::vector<Scheme> stages = result.scheme.stages();
    const auto [params, ranges] = fitToRows(summary, stages.front(), rows, backend);
    measureTensor(rows, 1, params, ranges, detail, backend, result);
    CloseupSubject subject{rows, 1, params, ranges, scope.closeup.inputChannel, std::nullopt};
    if (stages.size() > 1) {
        const Tensor restored = restoredRows(summary, result.scheme, backend);
        measureRestored(rows, restored.values<float>(), 1, detail, result);
        subject.restored = restored;
    }
    if (detail != Detail::Figures)
        result.closeup = lookCloser(subject, scope.closeup, backend);
    result.estimated = true;
    if (result.scheme.granularity == Granularity::Block)
        result.bitsPerElement =
            quantizerForRows(result.scheme, rows).storedBits() / static_cast<double>(rows.size());
    else if (result.scheme.granularity == Granularity::Tensor)
        result.scaleCount = 1;
    scaleUp(result.dequantized, rows.size(), summary.values().finiteCount());
    scaleUp(result.errors, rows.size(), summary.values().finiteCount());
}

TensorAnalysis blankFor(const ActivationSummary& summary, const Scheme& scheme)
{
    return {.scheme = scheme,
            .bitsPerElement = static_cast<double>(infoOf(scheme.format).bits),
            .range = summary.values().range()};
}

TensorAnalysis withValues(TensorAnalysis result, const ActivationSummary& summary, Detail detail)
{
    if (detail == Detail::Figures)
        return result;
    result.values = spreadOver(summary.values(), valueBinning(result.range));
    if (summary.hasChannels())
        result.closeup.ranges = seriesOfRanges(summary.channelRanges());
    return result;
}

} // namespace

Tensor restoredRows(const ActivationSummary& summary, const Scheme& scheme, const Backend& backend)
{
    Tensor restored = summary.sampledRows();
    for (const Scheme& stage : scheme.stages())
        restored = backend.dequantize(
            backend.quantize(restored, fitToRows(summary, stage, restored, backend).first));
    return restored;
}

TensorAnalysis analyzeStored(const ActivationSummary& summary, const QuantParams& params,
                             Detail detail, const Backend& backend)
{
    TensorAnalysis result = blankFor(summary, quantizerOf(params).scheme);
    analyzePerTensor(summary, {params}, detail, backend, result);
    return withValues(std::move(result), summary, detail);
}

TensorAnalysis analyzeActivation(const ActivationSummary& summary, const Scheme& scheme,
                                 const Scope& scope, const Backend& backend)
{
    TensorAnalysis result = blankFor(summary, scheme);
    std::vector<Scheme> stages = scheme.stages();
    const auto hasOneScale = [&summary](const Scheme& stage) {
        return !stage.dynamic
            && (stage.granularity == Granularity::Tensor
                || (stage.granularity == Granularity::Channel
                    && summary.channelRanges().size() == 1));
    };
    if (scheme.isNone()) {
        result.stats.count = summary.values().finiteCount();
    } else if (std::ranges::all_of(stages, hasOneScale) || !summary.hasChannels()) {
        // With no rows to go by, a dynamic scale is taken at its worst.
        std::vector<QuantParams> params;
        for (Scheme& stage : stages) {
            result.estimated = std::exchange(stage.dynamic, false) || result.estimated;
            params.push_back(chooseActivationParams(summary, stage, backend).params);
        }
        analyzePerTensor(summary, std::move(params), scope, backend, result);
    } else {
        analyzeSampledRows(summary, scope, backend, result);
    }
    if (scope.detail != Detail::Figures && scope.closeup.clipCurve && isClippable(scheme))
        result.closeup.sqnrByClip = traceClipCurve(result.range.withZero().amax(), [&](Range cap) {
            return analyzeActivation(summary, clippedTo(scheme, cap), Detail::Figures, backend)
                .stats.sqnr();
        });
    return withValues(std::move(result), summary, scope.detail);
}

} // namespace quantscope
