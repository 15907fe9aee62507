#include "engine/frameworks/array_quantization.h"

#include "engine/frameworks/given_scales.h"
#include "engine/tensor/tensor_ops.h"

#include <cmath>

namespace quantscope {
namespace {

void requireAxis(const Scheme& scheme)
{
    if (scheme.isNone())
        throw badInput("The scheme 'none' has no codes. Name a format.");
    if (scheme.granularity != Granularity::Tensor && !scheme.axis
        && infoOf(scheme.format).blockSize == 0)
        throw badInput("An array has no layer to take an axis from. Write it with an @, as in ",
                       inQuotes(partsOf(scheme).granularity + "@0"), '.');
}

QuantizedTensor quantizeByRange(const Tensor& values, const Scheme& scheme, Convention convention,
                                const Backend& backend, const Job& job)
{
    constexpr TensorAxes axes{.reduction = -1};
    Quantizer quantizer = Quantizer::fit(scheme, Role::Array, values.shape(), axes, convention);
    quantizer.grouping = groupingFor(scheme, values.shape(), axes); // A single channel stays one.
    if (scheme.method != RangeMethod::Fixed)
        return backend.quantize(values, quantizer, job);
    // A fixed range suits values that are not finite too.
    return backend.quantize(values,
                            quantizer.paramsFor(backend.ranges(values, quantizer.grouping)));
}

/// `narrowed` is `array` as float32.
void requireNoOverflow(const Tensor& array, const Tensor& narrowed)
{
    if (array.dtype() != DType::Float64)
        return;
    const std::span<const double> values = array.values<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isfinite(values[i]) && !std::isfinite(floatAt(narrowed, i)))
            throw badInput("The array holds ", values[i],
                           ", which overflows float32, the type that it is quantized in. Scale it "
                           "down, or give a fixed range.");
    }
}

/// The narrowest type of NumPy's that holds a code.
DType codeTypeOf(const FormatInfo& info)
{
    if (info.bits > 8)
        return info.storage;
    return info.isSigned && !info.isFloat() ? DType::Int8 : DType::UInt8;
}

} // namespace

std::vector<NamedTensor> ArrayResult::arrays() const
{
    const auto& [codes, params] = quantized;
    const FormatInfo& info = infoOf(params.format);
    const Shape scaleShape = params.grouping.scaleShape(codes.shape());
    std::vector<NamedTensor> result{
        {"codes", convert(Tensor::from(codes.shape(), unpackCodes(codes)), codeTypeOf(info))},
        {"packed", Tensor::fromBytes(DType::UInt8, {std::ssize(codes.bytes())}, codes.bytes())},
        {"scale", Tensor::from(scaleShape, params.scales)},
        {"zero_point",
         params.floatZeroPoints.empty()
             ? convert(Tensor::from(scaleShape, params.zeroPoints), codeTypeOf(info))
             : Tensor::from(scaleShape, params.floatZeroPoints)},
        {"dequantized",
         dequantized.dtype() == DType::BFloat16 ? convert(dequantized, DType::Float32)
                                                : dequantized}};
    if (info.scaleKind == ScaleKind::Fp8)
        result.push_back({"global_scale", Tensor::from<float>({}, {params.globalScale})});
    return result;
}

ArrayResult quantizeArray(const Tensor& array, const ArrayRequest& request, const Backend& backend,
                          const Job& job)
{
    if (!isFloating(array.dtype()))
        throw badInput("The array is ", nameOf(array.dtype()),
                       ", and only floats can be quantized.");
    if (request.zeroPoints && !request.scales)
        throw badInput("Zero points need scales to go with them.");
    const Tensor input = isQuantizable(array.dtype()) ? array : convert(array, DType::Float32);
    if (!request.scales && request.scheme.method != RangeMethod::Fixed)
        requireNoOverflow(array, input);
    std::optional<GivenScales> given;
    if (request.scales) {
        if (request.scheme.method != RangeMethod::MinMax)
            throw badInput("The scales are given, which conflicts with ",
                           inQuotes(partsOf(request.scheme).method), '.');
        given.emplace(*request.scales, request.zeroPoints, request.convention);
    }

    ArrayResult result{.dequantized = input};
    for (const Scheme& stage : request.scheme.stages()) {
        requireAxis(stage);
        const Tensor values = result.dequantized;
        if (given) {
            result.quantized = given->quantize(values, stage, backend);
            result.dequantized = given->dequantize(result.quantized, backend);
            given.reset();
        } else {
            result.quantized = about("The array", [&] {
                return quantizeByRange(values, stage, request.convention, backend, job);
            });
            result.dequantized = backend.dequantize(result.quantized);
        }
        if (result.quantized.params.rounding == Rounding::Multiply)
            result.dequantized = asFakeQuantized(values, result.dequantized);
    }
    for (std::size_t i = 0; i < input.size(); ++i)
        result.stats.add(floatAt(input, i), floatAt(result.dequantized, i) - floatAt(input, i),
                         false);
    return result;
}

} // namespace quantscope
