#include "engine/analysis/analysis_parts.h"
#include "engine/plan/layer_override.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Returns what the last leaves.
Tensor addLaterStages(const Tensor& weight, const TensorAxes& axes, const Quantizer& first,
                      Detail detail, const Backend& backend, const Job& job, TensorAnalysis& result)
{
    const std::vector<QuantizedTensor> stages = quantizeInStages(weight, axes, first, backend, job);
    Tensor restored = backend.dequantize(stages.back());
    measureRestored(weight, restored.values<float>(), axes.channel, detail, result);
    // Only the first stage's codes are stored, with everyone's scales.
    for (const Scheme& later : first.scheme.laterStages)
        result.bitsPerElement +=
            (Quantizer::fit(later, Role::Weight, weight.shape(), axes).storedBits()
             / static_cast<double>(weight.size()))
            - infoOf(later.format).bits;
    return restored;
}

void compareConventions(const Tensor& weight, const Quantizer& own, const Backend& backend,
                        const Job& job, TensorAnalysis& result)
{
    const std::vector<std::int32_t> codes = unpackCodes(backend.quantize(weight, own, job).codes);
    for (const Convention convention : allConventions) {
        Disagreement& found = result.unlike.at(static_cast<std::size_t>(convention));
        try {
            Quantizer other = own;
            other.rounding = roundingFor(convention, own.scheme);
            found.values = Histogram(valueBinning(result.range));
            const std::vector<std::int32_t> theirs =
                other == own ? codes : unpackCodes(backend.quantize(weight, other, job).codes);
            for (std::size_t i = 0; i < codes.size(); ++i) {
                if (codes[i] != theirs[i]) {
                    found.values.add(floatAt(weight, i));
                    ++found.count;
                }
            }
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::BadInput)
                throw;
            found = {.obstacle = concat(titleOf(convention),
                                        " cannot quantize this weight so: ", error.what())};
        }
    }
}

} // namespace

Quantizer quantizerOf(const QuantParams& params, std::optional<std::int64_t> channelAxis)
{
    const Grouping& grouping = params.grouping;
    const std::int32_t middle = middleCode({params.codes});
    Scheme scheme{.format = params.format,
                  .granularity = grouping.granularity,
                  .blockSize =
                      grouping.isBlocked() ? static_cast<std::int64_t>(grouping.blockSize) : 0,
                  .symmetric = std::ranges::count(params.zeroPoints, middle)
                      == std::ssize(params.zeroPoints)};
    if (grouping.granularity == Granularity::Channel
        && channelAxis != static_cast<std::int64_t>(grouping.axis))
        scheme.axis = grouping.axis;
    return {scheme, scaleRuleFor(scheme, Role::Weight), grouping, {}};
}

TensorAnalysis analyzeWeight(const Tensor& weight, const TensorAxes& axes,
                             const std::optional<Quantizer>& quantizer, const Scope& scope,
                             const Backend& backend, const Job& job, const QuantizedTensor* fitted)
{
    const Detail detail = scope.detail;
    if (quantizer && quantizer->scheme.isGgml()) {
        TensorAnalysis result = analyzeBlocks(
            weight, axes.channel,
            fitted != nullptr ? *fitted
                              : quantizeInStages(weight, axes, *quantizer, backend, job).front(),
            scope);
        if (scope.closeup.ranges)
            result.closeup.ranges = seriesOfRanges(
                backend.ranges(weight, Grouping::byChannel(weight.shape(), axes.channel)));
        return result;
    }
    // Any quantizer will do to count the float values.
    const Quantizer used = quantizer
        ? *quantizer
        : Quantizer::fit({.format = Format::Int8}, Role::Weight, weight.shape(), axes);
    const GroupRanges ranges = backend.ranges(weight, used.grouping);
    TensorAnalysis result{.scheme = used.scheme,
                          .bitsPerElement = used.storedBits() / static_cast<double>(weight.size()),
                          .range = ranges.overall()};
    const QuantParams params = backend.chooseParams(weight, used, ranges, job);
    measureTensor(weight, axes.channel, params, ranges, detail, backend, result);
    CloseupSubject subject{weight,      axes.channel, params, ranges, scope.closeup.weightChannel,
                           std::nullopt};
    if (!used.scheme.laterStages.empty())
        subject.restored = addLaterStages(weight, axes, used, detail, backend, job, result);
    QuantizedTensor stored;
    if (fitted != nullptr) {
        stored = guardedCodes(*fitted, weight, used, backend, job);
        subject.fitted = &stored;
        measureRestored(weight, backend.dequantize(stored).values<float>(), axes.channel, detail,
                        result);
    }
    if (detail != Detail::Figures)
        result.closeup = lookCloser(subject, scope.closeup, backend);
    if (quantizer && detail != Detail::Figures && scope.closeup.clipCurve) {
        result.closeup.sqnrByClip = traceClipCurve(result.range.withZero().amax(), [&](Range cap) {
            job.throwIfCancelled();
            Quantizer capped = used;
            capped.scheme = clippedTo(used.scheme, cap);
            return analyzeWeight(weight, axes, capped, Detail::Figures, backend, job).stats.sqnr();
        });
    }
    if (quantizer && detail == Detail::Conventions)
        compareConventions(weight, used, backend, job, result);
    if (quantizer)
        return result;
    return {.stats = {.count = weight.size(), .signal = result.stats.signal},
            .bitsPerElement = static_cast<double>(bitWidth(weight.dtype())),
            .range = result.range,
            .values = std::move(result.values),
            .closeup = {.ranges = std::move(result.closeup.ranges)}};
}

TensorAnalysis analyzeStored(const Tensor& weight, std::optional<std::int64_t> channelAxis,
                             const QuantizedTensor& stored, std::span<const double> gains,
                             Detail detail)
{
    QuantParams params = stored.params;
    const Codec codec = params.codec();
    const Grouping channels = Grouping::byChannel(weight.shape(), channelAxis);
    const std::vector<std::int32_t> codes = unpackCodes(stored.codes);
    std::vector<float> restored(codes.size());
    GroupRanges ranges(params.scales.size());
    ErrorStats clipping;
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t group = params.grouping.groupOf(i);
        const double gain = gains.size() == channels.groupCount() ? gains[channels.groupOf(i)] : 1;
        const float value = floatAt(weight, i);
        restored[i] = static_cast<float>(codec.decode(codes[i], params.of(group)) * gain);
        ranges.set(group,
                   {std::min(ranges.lower[group], value), std::max(ranges.upper[group], value)});
        clipping.add(value, restored[i] - value,
                     codec.clips(static_cast<float>(value / gain), params.of(group)));
    }

    const Quantizer quantizer = quantizerOf(params, channelAxis);
    TensorAnalysis result{.scheme = quantizer.scheme,
                          .stats = clipping,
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
    measureRestored(weight, restored, channelAxis, detail, result);
    return result;
}

} // namespace quantscope
