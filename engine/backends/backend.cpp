#include "engine/backends/backend.h"

#include "engine/backends/for_each_group.h"
#include "engine/quant/range_methods.h"
#include "engine/tensor/tensor_ops.h"

#include <numeric>

namespace quantscope {
namespace {

void requireInput(const Tensor& tensor, const Grouping& grouping)
{
    if (!isQuantizable(tensor.dtype())) {
        throw badInput("Only float32, float16 and bfloat16 can be quantized, not ",
                       nameOf(tensor.dtype()), '.');
    }
    if (grouping.elementCount() != tensor.size())
        throw badInput("The grouping was made for another shape than ", toString(tensor.shape()),
                       '.');
}

void requireInput(const Tensor& tensor, const Quantizer& quantizer)
{
    requireInput(tensor, quantizer.grouping);
    if (!quantizer.minScales.empty()
        && quantizer.minScales.size() != quantizer.grouping.groupCount())
        throw badInput("There must be one least scale for each group, or none.");
}

Histogram histogramFor(const std::optional<Binning>& binning)
{
    return binning ? Histogram(*binning) : Histogram();
}

} // namespace

Measurement Measurement::blank(const MeasureRequest& request, std::size_t channels)
{
    return {.channelSignal = std::vector<double>(channels),
            .channelNoise = std::vector<double>(channels),
            .values = histogramFor(request.values),
            .dequantized = histogramFor(request.dequantized),
            .errors = histogramFor(request.errors)};
}

GroupRanges Backend::ranges(const Tensor& tensor, const Grouping& grouping) const
{
    requireInput(tensor, grouping);
    return tensor.size() == 0 ? GroupRanges(grouping.groupCount()) : findRanges(tensor, grouping);
}

QuantParams Backend::chooseParams(const Tensor& tensor, const Quantizer& quantizer,
                                  GroupRanges full, const Job& job) const
{
    requireInput(tensor, quantizer);
    if (full.size() != quantizer.grouping.groupCount())
        throw badInput("There must be one range for each group.");
    if (full.hasNonFinite)
        throw badInput("it holds NaN or infinity, so no finite scale fits it. Repair it, or leave "
                       "it in float.");

    const Scheme& scheme = quantizer.scheme;
    if (scheme.method == RangeMethod::MinMax || scheme.method == RangeMethod::Fixed
        || scheme.method == RangeMethod::Clip || tensor.size() == 0
        || (quantizer.refusesNegatives() && full.overall().lower < 0))
        return quantizer.paramsFor(full);
    if (quantizer.rule.scaleKind == ScaleKind::Fp8 && quantizer.rule.globalScale == 0)
        return chooseParams(tensor, quantizer.forTensorRange(full.overall()), full, job);
    if (scheme.method == RangeMethod::Mse) {
        searchMse(tensor, quantizer, full, job);
        return quantizer.paramsFor(full);
    }
    if (scheme.method == RangeMethod::Headroom) {
        for (std::size_t group = 0; group < full.size(); ++group)
            full.set(group, withHeadroom(full[group], scheme.headroom));
        return quantizer.paramsFor(full);
    }
    forEachGroup(tensor, quantizer.grouping, job,
                 [&](std::size_t group, std::span<const float> values) {
                     full.set(group,
                              scheme.method == RangeMethod::Entropy
                                  ? entropyRange(values, full[group], quantizer.rule)
                                  : percentileRange(values, scheme.percentile,
                                                    quantizer.rule.symmetric
                                                        || quantizer.refusesNegatives()));
                 });
    return quantizer.paramsFor(full);
}

QuantizedTensor Backend::quantize(const Tensor& tensor, const Quantizer& quantizer,
                                  const Job& job) const
{
    requireInput(tensor, quantizer);
    if (quantizer.scheme.method == RangeMethod::MinMax && quantizer.rounding == Rounding::Divide
        && quantizer.rule.scaleKind != ScaleKind::Fp8 && tensor.size() > 0) {
        if (std::optional<QuantizedTensor> fused = encodeMinMax(tensor, quantizer))
            return *std::move(fused);
    }
    return quantize(tensor,
                    chooseParams(tensor, quantizer, ranges(tensor, quantizer.grouping), job));
}

QuantizedTensor Backend::quantize(const Tensor& tensor, QuantParams params) const
{
    params.validate(tensor.shape());
    requireInput(tensor, params.grouping);
    Tensor codes = tensor.size() == 0
        ? Tensor::allocate(infoOf(params.format).storage, tensor.shape())
        : encode(tensor, params);
    return {std::move(codes), std::move(params)};
}

Tensor Backend::dequantize(const QuantizedTensor& quantized) const
{
    const Tensor& codes = quantized.codes;
    quantized.params.validate(codes.shape());
    if (const FormatInfo& info = infoOf(quantized.params.format); codes.dtype() != info.storage)
        throw badInput("The codes are ", nameOf(codes.dtype()), ", but the format is ", info.name,
                       '.');
    return codes.size() == 0 ? Tensor::allocate(DType::Float32, codes.shape()) : decode(quantized);
}

Measurement Backend::measure(const Tensor& tensor, const QuantParams& params,
                             const MeasureRequest& request) const
{
    params.validate(tensor.shape());
    requireInput(tensor, params.grouping);
    const Grouping channels = Grouping::byChannel(tensor.shape(), request.channelAxis);
    Measurement result = Measurement::blank(request, channels.groupCount());
    if (tensor.size() > 0)
        gather(tensor, params, channels, result);
    result.totals.count = tensor.size();
    result.totals.signal =
        std::accumulate(result.channelSignal.begin(), result.channelSignal.end(), 0.0);
    result.totals.noise =
        std::accumulate(result.channelNoise.begin(), result.channelNoise.end(), 0.0);
    return result;
}

void Backend::summarize(const Tensor& tensor, ValueSummary& summary) const
{
    requireInput(tensor, Grouping::perTensor(tensor.shape()));
    addToSummary(tensor, summary);
}

void Backend::addToSummary(const Tensor& tensor, ValueSummary& summary) const
{
    summary.add(convert(tensor, DType::Float32).values<float>());
}

std::optional<QuantizedTensor> Backend::encodeMinMax(const Tensor& /*tensor*/,
                                                     const Quantizer& /*quantizer*/) const
{
    return std::nullopt;
}

} // namespace quantscope
