#include "engine/frameworks/given_scales.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

void requireShape(const char* what, const Shape& shape, const Shape& wanted)
{
    if (shape == wanted
        || (elementCount(wanted) == 1 && shape.size() <= 1 && elementCount(shape) == 1))
        return;
    throw badInput("The ", what, " have the shape ", toString(shape), ", but the scheme needs ",
                   wanted.empty() ? "a single one" : toString(wanted), '.');
}

} // namespace

GivenScales::GivenScales(const Tensor& scales, std::optional<Tensor> zeroPoints,
                         Convention convention)
    : m_shape(scales.shape())
    , m_areDoubles(scales.dtype() == DType::Float64)
    , m_zeroPoints(std::move(zeroPoints))
    , m_convention(convention)
{
    if (!isFloating(scales.dtype()))
        throw badInput("The scales are ", nameOf(scales.dtype()), ", and must be floats.");
    if (m_zeroPoints
        && (m_zeroPoints->dtype() == DType::Bool || !isConvertible(m_zeroPoints->dtype())))
        throw badInput("The zero points are ", nameOf(m_zeroPoints->dtype()),
                       ", and must be integers or floats.");
    m_scales = toVector<double>(scales);
}

bool GivenScales::hasFloatZeroPoints() const
{
    return m_zeroPoints && isFloating(m_zeroPoints->dtype());
}

void GivenScales::setZeroPoints(const Shape& wanted, QuantParams& params) const
{
    if (!m_zeroPoints)
        return;
    requireShape("zero points", m_zeroPoints->shape(), wanted);
    const std::vector<double> given = toVector<double>(*m_zeroPoints);
    const FormatInfo& info = infoOf(params.format);
    const bool mustBeZero =
        info.isFloat() || (m_convention == Convention::ModelOpt && !hasFloatZeroPoints());
    const CodeRange full = fullCodeRange(params.format);
    for (std::size_t i = 0; i < given.size(); ++i) {
        if (mustBeZero && given[i] != 0)
            throw badInput("Zero point ", i, " is ", formatReal(given[i]), ", but ",
                           info.isFloat() ? info.name : titleOf(m_convention),
                           " has no zero points.");
        if (std::isnan(given[i]) || given[i] < full.lowest || given[i] > full.highest)
            throw badInput("Zero point ", i, " is ", formatReal(given[i]), ", outside ", info.name,
                           "'s ", full.lowest, "..", full.highest, '.');
    }
    if (hasFloatZeroPoints() && !info.isFloat())
        params.floatZeroPoints.assign(given.begin(), given.end());
    else
        params.zeroPoints.assign(given.begin(), given.end());
}

QuantParams GivenScales::paramsFor(const Scheme& scheme, const Shape& shape) const
{
    const Grouping grouping = groupingFor(scheme, shape, {.reduction = -1});
    const Shape wanted = grouping.scaleShape(shape);
    requireShape("scales", m_shape, wanted);
    QuantParams params{scheme.format,
                       codeRangeOf(scheme, Role::Array),
                       grouping,
                       {m_scales.begin(), m_scales.end()},
                       std::vector<std::int32_t>(m_scales.size())};
    setZeroPoints(wanted, params);
    params.roundBy(params.floatZeroPoints.empty() ? roundingFor(m_convention, scheme)
                                                  : Rounding::AddRound);
    // This one operator inverts the scale before it narrows it.
    if (m_convention == Convention::PyTorchDecomposed && params.rounding == Rounding::RoundAdd
        && scheme.granularity == Granularity::Tensor)
        params.multipliers = {static_cast<float>(1 / m_scales.front())};
    params.validate(shape);
    return params;
}

bool GivenScales::computesInDouble(const QuantParams& params) const
{
    return m_areDoubles && params.grouping.granularity == Granularity::Channel
        && params.floatZeroPoints.empty()
        && (params.rounding == Rounding::AddRound || params.rounding == Rounding::RoundAdd);
}

QuantizedTensor GivenScales::quantize(const Tensor& tensor, const Scheme& scheme,
                                      const Backend& backend) const
{
    QuantParams params = paramsFor(scheme, tensor.shape());
    if (!computesInDouble(params) || params.rounding != Rounding::RoundAdd
        || !isQuantizable(tensor.dtype()))
        return backend.quantize(tensor, std::move(params));
    std::vector<std::int32_t> codes(tensor.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t channel = params.grouping.groupOf(i);
        const double code =
            std::rint(floatAt(tensor, i) * (1 / m_scales[channel])) + params.zeroPoints[channel];
        codes[i] = static_cast<std::int32_t>(
            std::fmin(std::fmax(code, params.codes.lowest), params.codes.highest));
    }
    return {packCodes(params.format, tensor.shape(), codes), std::move(params)};
}

Tensor GivenScales::dequantize(const QuantizedTensor& quantized, const Backend& backend,
                               DType type) const
{
    if (!isFloating(type))
        throw badInput("The output type is ", nameOf(type), ", and must be a float type.");
    const QuantParams& params = quantized.params;
    if (!computesInDouble(params))
        return convert(backend.dequantize(quantized), type);
    const std::vector<std::int32_t> codes = unpackCodes(quantized.codes);
    std::vector<double> values(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t channel = params.grouping.groupOf(i);
        values[i] =
            (static_cast<double>(codes[i]) - params.zeroPoints[channel]) * m_scales.at(channel);
    }
    return convert(Tensor::from(quantized.codes.shape(), values), type);
}

Tensor asFakeQuantized(const Tensor& input, const Tensor& restored)
{
    Tensor result = Tensor::allocate(DType::Float32, input.shape());
    std::ranges::transform(convert(input, DType::Float32).values<float>(), restored.values<float>(),
                           result.writable<float>().begin(), [](float before, float after) {
                               return std::isnan(before) ? before : std::copysign(after, before);
                           });
    return convert(result, input.dtype());
}

} // namespace quantscope
