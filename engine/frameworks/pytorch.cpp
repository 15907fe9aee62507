#include "engine/frameworks/pytorch.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope::pytorch {
namespace {

Scheme schemeOf(Format format, std::optional<std::int64_t> axis)
{
    if (format == Format::None || infoOf(format).isFloat())
        throw badInput("The format is ", infoOf(format).name, ", and must be an integer one.");
    return {.format = format,
            .granularity = axis ? Granularity::Channel : Granularity::Tensor,
            .axis = axis};
}

void requireVector(const char* what, const Tensor& values)
{
    if (values.rank() != 1)
        throw badInput("The ", what, " have the rank ", values.rank(), ", and must be a vector.");
}

/// How many elements lie between the first and the last, both included.
std::int64_t extentOf(const Shape& shape, const Shape& strides)
{
    if (strides.size() != shape.size())
        throw badInput("The strides ", toString(strides), " do not have the rank of ",
                       toString(shape), '.');
    std::int64_t extent = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        std::int64_t reach = 0;
        if (strides[axis] < 0 || __builtin_mul_overflow(strides[axis], shape[axis] - 1, &reach)
            || __builtin_add_overflow(extent, reach, &extent))
            throw badInput("The strides ", toString(strides), " are negative or too large.");
    }
    return elementCount(shape) == 0 ? 0 : extent;
}

bool isRowMajor(const Shape& shape, const Shape& strides)
{
    std::int64_t expected = 1;
    for (std::size_t axis = strides.size(); axis-- > 0; expected *= shape[axis]) {
        if (shape[axis] > 1 && strides[axis] != expected)
            return false;
    }
    return true;
}

std::pair<Scheme, GivenScales> unpack(const DecomposedChannels& channels)
{
    Scheme scheme = schemeOf(channels.format, channels.axis);
    if (channels.limits) {
        scheme.codeUse = CodeUse::Custom;
        scheme.customCodes = *channels.limits;
    }
    requireVector("scales", channels.scales);
    GivenScales given(channels.scales, channels.zeroPoints, Convention::PyTorchDecomposed);
    if (given.hasFloatZeroPoints())
        throw badInput("The zero points are floats, and must be integers.");
    return {std::move(scheme), std::move(given)};
}

} // namespace

AffineQuantizer::AffineQuantizer(Scheme scheme, GivenScales given)
    : m_scheme(std::move(scheme))
    , m_given(std::move(given))
{
    // All that does not depend on the tensor is refused at once.
    Scheme alongVector = m_scheme;
    alongVector.axis = 0;
    static_cast<void>(m_given.paramsFor(alongVector, {std::ssize(scales())}));
}

AffineQuantizer AffineQuantizer::perTensor(Format format, double scale, std::int64_t zeroPoint)
{
    return {schemeOf(format, std::nullopt),
            {Tensor::from<double>({}, {scale}), Tensor::from<std::int64_t>({}, {zeroPoint}),
             Convention::PyTorch}};
}

AffineQuantizer AffineQuantizer::perChannel(Format format, const Tensor& scales,
                                            const Tensor& zeroPoints, std::int64_t axis)
{
    requireVector("scales", scales);
    requireVector("zero points", zeroPoints);
    if (axis < 0)
        throw badInput("The axis is ", axis, ", and must not be negative.");
    return {schemeOf(format, axis), {scales, zeroPoints, Convention::PyTorch}};
}

QScheme AffineQuantizer::scheme() const
{
    if (!axis())
        return QScheme::PerTensorAffine;
    return m_given.hasFloatZeroPoints() ? QScheme::PerChannelAffineFloatQParams
                                        : QScheme::PerChannelAffine;
}

std::vector<double> AffineQuantizer::zeroPoints() const
{
    const std::optional<Tensor>& given = m_given.zeroPoints();
    return given ? toVector<double>(*given) : std::vector<double>(scales().size());
}

QTensor AffineQuantizer::quantize(const Tensor& tensor, const Backend& backend) const
{
    return {*this, m_given.quantize(tensor, m_scheme, backend).codes, tensor.shape(), {}};
}

QTensor AffineQuantizer::wrap(void* data, const Shape& shape, const Shape& strides,
                              std::function<void(void*)> deleter) const
{
    static_cast<void>(m_given.paramsFor(m_scheme, shape));
    const FormatInfo& info = infoOf(format());
    const std::int64_t extent =
        strides.empty() ? static_cast<std::int64_t>(elementCount(shape)) : extentOf(shape, strides);
    const bool isDense = isRowMajor(shape, strides);
    if (!isDense && info.bits < 8)
        throw badInput("The strides ", toString(strides), " are not row-major, as those of ",
                       info.name, " must be.");
    if ((data == nullptr && extent > 0)
        || reinterpret_cast<std::uintptr_t>(data) % storageBytes(info.storage, 1) != 0)
        throw badInput("The data is null, or not aligned for ", info.name, '.');
    const Shape stored = isDense ? shape : Shape{static_cast<std::int64_t>(elementCount({extent}))};
    const std::shared_ptr<void> owner =
        deleter ? std::shared_ptr<void>(data, std::move(deleter)) : nullptr;
    return {*this, Tensor::view(info.storage, stored, data, owner), shape,
            isDense ? Shape() : strides};
}

QTensor::QTensor(AffineQuantizer quantizer, Tensor storage, Shape shape, Shape strides)
    : m_quantizer(std::move(quantizer))
    , m_storage(std::move(storage))
    , m_shape(std::move(shape))
    , m_strides(std::move(strides))
{
}

Tensor QTensor::packed() const
{
    return m_strides.empty() ? m_storage : gatherStrided(m_storage, m_shape, m_strides);
}

std::size_t QTensor::packedBytes() const
{
    return storageBytes(m_storage.dtype(), elementCount(m_shape));
}

std::size_t QTensor::rowAlignedBytes() const
{
    if (m_shape.empty())
        return packedBytes();
    return elementCount({m_shape.begin(), m_shape.end() - 1})
        * storageBytes(m_storage.dtype(), m_shape.back());
}

Tensor QTensor::dequantize(const Backend& backend) const
{
    const GivenScales& given = m_quantizer.m_given;
    return given.dequantize({packed(), given.paramsFor(m_quantizer.m_scheme, m_shape)}, backend);
}

void QTensor::dequantizeInto(std::span<float> values, const Backend& backend) const
{
    if (values.size() != elementCount(m_shape))
        throw badInput("The buffer holds ", countOf(values.size(), "value"), ", but the tensor is ",
                       toString(m_shape), '.');
    std::ranges::copy(dequantize(backend).values<float>(), values.begin());
}

Tensor DecomposedChannels::quantize(const Tensor& tensor, const Backend& backend) const
{
    const auto [scheme, given] = unpack(*this);
    return given.quantize(tensor, scheme, backend).codes;
}

Tensor DecomposedChannels::dequantize(const Tensor& codes, const Backend& backend,
                                      DType outputType) const
{
    const auto [scheme, given] = unpack(*this);
    if (codes.dtype() != infoOf(format).storage)
        throw badInput("The codes are ", nameOf(codes.dtype()), ", but the format is ",
                       infoOf(format).name, '.');
    return given.dequantize({codes, given.paramsFor(scheme, codes.shape())}, backend, outputType);
}

} // namespace quantscope::pytorch
