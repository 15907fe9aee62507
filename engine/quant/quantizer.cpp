#include "engine/quant/quantizer.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"

#include <algorithm>

namespace quantscope {

void GroupRanges::merge(const GroupRanges& other, std::size_t first)
{
    for (std::size_t i = 0; i < other.size(); ++i) {
        lower[first + i] = std::min(lower[first + i], other.lower[i]);
        upper[first + i] = std::max(upper[first + i], other.upper[i]);
    }
    hasNonFinite = hasNonFinite || other.hasNonFinite;
}

Range GroupRanges::overall() const
{
    if (lower.empty())
        return {};
    const Range range{std::ranges::min(lower), std::ranges::max(upper)};
    return range.lower <= range.upper ? range : Range{};
}

void QuantParams::validate(const Shape& shape) const
{
    const CodeRange full = fullCodeRange(format);
    if (codes.lowest < full.lowest || codes.highest > full.highest
        || codes.lowest >= codes.highest) {
        throw badInput("The code range ", codes.lowest, "..", codes.highest, " does not fit ",
                       infoOf(format).name, '.');
    }
    if (grouping.elementCount() != elementCount(shape))
        throw badInput("The parameters were made for another shape than ", toString(shape), '.');
    if (scales.size() != grouping.groupCount() || zeroPoints.size() != scales.size()) {
        throw badInput("There are ", scales.size(), " scales and ", zeroPoints.size(),
                       " zero points for ", countOf(grouping.groupCount(), "group"), '.');
    }
    for (std::size_t i = 0; i < scales.size(); ++i) {
        if (!std::isfinite(scales[i]) || scales[i] <= 0)
            throw badInput("Scale ", i, " is ", scales[i], "; it must be finite and positive.");
        if (zeroPoints[i] < full.lowest || zeroPoints[i] > full.highest)
            throw badInput("Zero point ", i, " is ", zeroPoints[i], ", outside ",
                           infoOf(format).name, '.');
    }
}

Quantizer Quantizer::fit(const Scheme& scheme, Role role, const Shape& shape,
                         const TensorAxes& axes)
{
    Grouping grouping = Grouping::perTensor(shape);
    if (scheme.granularity == Granularity::Channel)
        grouping = Grouping::byChannel(shape, scheme.axis ? scheme.axis : axes.channel);
    else if (scheme.granularity == Granularity::Block)
        grouping =
            Grouping::perBlock(shape, scheme.axis.value_or(axes.reduction), scheme.blockSize);
    // A single group is per-tensor under another name, and ONNX Runtime runs it only as that.
    if (grouping.groupCount() == 1)
        grouping = Grouping::perTensor(shape);
    return {scheme, scaleRuleFor(scheme, role), grouping, {}};
}

QuantParams Quantizer::blankParams() const
{
    const std::size_t groups = grouping.groupCount();
    return {scheme.format, rule.codes, grouping, std::vector<float>(groups, 1),
            std::vector<std::int32_t>(groups)};
}

QuantParams Quantizer::paramsFor(const GroupRanges& ranges) const
{
    QuantParams params = blankParams();
    parallelChunks(ranges.size(), 32768, [&](std::size_t begin, std::size_t end) {
        for (std::size_t group = begin; group < end; ++group) {
            const Affine chosen = affine(group, ranges[group]);
            params.scales[group] = chosen.scale;
            params.zeroPoints[group] = chosen.zeroPoint;
        }
    });
    return params;
}

double Quantizer::storedBits() const
{
    const FormatInfo& info = infoOf(scheme.format);
    const int bitsPerGroup = 32 + (rule.symmetric && info.isSigned ? 0 : info.bits);
    return static_cast<double>((grouping.elementCount() * info.bits)
                               + (grouping.groupCount() * bitsPerGroup));
}

CodeRange fullCodeRange(Format format)
{
    if (format == Format::None)
        throw badInput("The scheme 'none' has no codes.");
    const FormatInfo& info = infoOf(format);
    const std::int32_t count = 1 << info.bits;
    return info.isSigned ? CodeRange{-count / 2, (count / 2) - 1} : CodeRange{0, count - 1};
}

ScaleRule scaleRuleFor(const Scheme& scheme, Role role)
{
    CodeRange codes = fullCodeRange(scheme.format);
    // Integer kernels may negate a weight, which -128 would not survive.
    if (role == Role::Weight && scheme.format == Format::Int8 && scheme.symmetric)
        ++codes.lowest;
    return {codes, scheme.symmetric};
}

std::vector<std::int32_t> unpackCodes(const Tensor& codes)
{
    const std::size_t bits = bitWidth(codes.dtype());
    const bool isSigned = codes.dtype() == DType::Int8 || codes.dtype() == DType::Int4;
    const std::span<const std::uint8_t> bytes = codes.values<std::uint8_t>();
    const std::int32_t count = 1 << bits;
    std::vector<std::int32_t> result(codes.size());
    for (std::size_t i = 0; i < result.size(); ++i) {
        const std::int32_t field = (bytes[i * bits / 8] >> (i * bits % 8)) & (count - 1);
        result[i] = isSigned && field >= count / 2 ? field - count : field;
    }
    return result;
}

Tensor packCodes(Format format, Shape shape, std::span<const std::int32_t> codes)
{
    const FormatInfo& info = infoOf(format);
    std::vector<std::uint8_t> bytes(storageBytes(info.storage, codes.size()));
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t bit = i * info.bits;
        bytes[bit / 8] |= (codes[i] & ((1 << info.bits) - 1)) << (bit % 8);
    }
    return Tensor::fromBytes(info.storage, std::move(shape), std::as_bytes(std::span(bytes)));
}

} // namespace quantscope
