#include "engine/quant/quantizer.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

void requireSoundValues(const QuantParams& params)
{
    const FormatInfo& info = infoOf(params.format);
    const CodeRange allowed = info.isFloat() ? CodeRange() : fullCodeRange(params.format);
    const bool areFloat = !params.floatZeroPoints.empty();
    for (std::size_t i = 0; i < params.scales.size(); ++i) {
        const float scale = params.scales[i];
        if (!std::isfinite(scale) || scale < 0 || (scale == 0 && !areFloat))
            throw badInput("Scale ", i, " is ", scale, "; it must be finite and positive.");
        const double zeroPoint =
            areFloat ? double{params.floatZeroPoints[i]} : params.zeroPoints[i];
        if (std::isnan(zeroPoint) || zeroPoint < allowed.lowest || zeroPoint > allowed.highest)
            throw badInput("Zero point ", i, " is ", formatReal(zeroPoint), ", outside ", info.name,
                           "'s ", allowed.lowest, "..", allowed.highest, '.');
    }
}

/// Model Optimizer goes by amax, and derives the scale only for export.
void setFromAmax(const Quantizer& quantizer, std::size_t group, float amax, QuantParams& params)
{
    const Minifloat& grid = quantizer.rule.grid;
    const float bound = grid.isFloat() ? grid.max : static_cast<float>(params.codes.highest);
    if (!quantizer.minScales.empty())
        amax = std::max(amax, quantizer.minScales[group] * bound);
    const float multiplier = modelOptMultiplier(amax, bound, grid.isFloat());
    params.multipliers[group] = multiplier;
    if (grid.isFloat() && multiplier == bound)
        amax = 1;
    params.scales[group] = amax / bound < FLT_MIN ? 1 : amax / bound;
}

} // namespace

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

void QuantParams::roundBy(Rounding chosen)
{
    rounding = chosen;
    multipliers.clear();
    const FormatInfo& info = infoOf(format);
    const float bound = info.isFloat() ? info.grid.max : static_cast<float>(codes.highest);
    for (std::size_t i = 0; rounding != Rounding::Divide && i < scales.size(); ++i) {
        if (rounding == Rounding::Multiply)
            multipliers.push_back(modelOptMultiplier(scales[i] * bound, bound, info.isFloat()));
        else
            multipliers.push_back(scales[i] == 0 ? 1 : 1 / scales[i]);
    }
}

Codec QuantParams::codec() const
{
    return {codes, infoOf(format).grid, rounding, !floatZeroPoints.empty()};
}

bool QuantParams::isPlain() const
{
    return rounding == Rounding::Divide && floatZeroPoints.empty() && infoOf(format).bits <= 8
        && !infoOf(format).isFloat();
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
    if (multipliers.size() != (rounding == Rounding::Divide ? 0 : scales.size()))
        throw badInput("There are ", multipliers.size(), " multipliers for ",
                       countOf(scales.size(), "scale"), '.');
    if (!floatZeroPoints.empty()
        && (floatZeroPoints.size() != scales.size() || infoOf(format).isFloat()))
        throw badInput("Float zero points need an integer format, and one of them for each scale.");
    requireSoundValues(*this);
}

Quantizer Quantizer::fit(const Scheme& scheme, Role role, const Shape& shape,
                         const TensorAxes& axes, Convention convention)
{
    Grouping grouping = groupingFor(scheme, shape, axes);
    // A single group is per-tensor under another name, and ONNX Runtime runs it only as that.
    if (grouping.groupCount() == 1)
        grouping = Grouping::perTensor(shape);
    return {scheme, scaleRuleFor(scheme, role), grouping, {}, roundingFor(convention, scheme)};
}

Quantizer Quantizer::forTensorRange(Range range) const
{
    Quantizer result = *this;
    if (rule.scaleKind == ScaleKind::Fp8 && rule.globalScale == 0)
        result.rule.globalScale = globalScaleFor(
            (scheme.method == RangeMethod::Fixed ? scheme.fixedRange : range).withZero().amax(),
            rule.grid);
    return result;
}

bool Quantizer::refusesNegatives() const
{
    return rounding == Rounding::Multiply && !rule.isSigned;
}

QuantParams Quantizer::blankParams() const
{
    const std::size_t groups = grouping.groupCount();
    return {.format = scheme.format,
            .codes = rule.codes,
            .grouping = grouping,
            .scales = std::vector<float>(groups, 1),
            .zeroPoints = std::vector<std::int32_t>(groups),
            .rounding = rounding,
            .multipliers = std::vector<float>(rounding == Rounding::Divide ? 0 : groups, 1),
            .globalScale = rule.globalScale > 0 ? rule.globalScale : 1};
}

QuantParams Quantizer::paramsFor(const GroupRanges& ranges) const
{
    if (rule.scaleKind == ScaleKind::Fp8 && rule.globalScale == 0)
        return forTensorRange(ranges.overall()).paramsFor(ranges);
    if (refusesNegatives() && ranges.overall().lower < 0)
        throw badInput(
            "it holds negative values, which Model Optimizer's unsigned formats refuse.");
    const bool isFixed = scheme.method == RangeMethod::Fixed && rule.scaleKind != ScaleKind::Fp8;
    QuantParams params = blankParams();
    parallelChunks(ranges.size(), 32768, [&](std::size_t begin, std::size_t end) {
        for (std::size_t group = begin; group < end; ++group) {
            Range range = isFixed ? scheme.fixedRange : ranges[group];
            if (scheme.method == RangeMethod::Clip)
                range = range.within(scheme.fixedRange);
            if (rounding == Rounding::Multiply) {
                setFromAmax(*this, group, range.withZero().amax(), params);
                continue;
            }
            const Affine chosen = affine(group, range);
            params.scales[group] = chosen.scale;
            params.zeroPoints[group] = chosen.zeroPoint;
        }
    });
    if (rounding != Rounding::Multiply)
        params.roundBy(rounding);
    return params;
}

double Quantizer::storedBits() const
{
    const FormatInfo& info = infoOf(scheme.format);
    if (info.isGgml())
        return 8.0 * static_cast<double>(info.blockBytes * grouping.elementCount())
            / static_cast<double>(info.blockSize);
    const int bitsPerGroup = (info.scaleKind == ScaleKind::Float32 ? 32 : 8)
        + (rule.symmetric && info.isSigned ? 0 : info.bits);
    return static_cast<double>((grouping.elementCount() * info.bits)
                               + (grouping.groupCount() * bitsPerGroup)
                               + (info.scaleKind == ScaleKind::Fp8 ? 32 : 0));
}

Grouping groupingFor(const Scheme& scheme, const Shape& shape, const TensorAxes& axes)
{
    if (scheme.granularity == Granularity::Channel)
        return Grouping::byChannel(shape, scheme.axis ? scheme.axis : axes.channel);
    if (scheme.granularity == Granularity::Block)
        return Grouping::perBlock(shape, scheme.axis.value_or(axes.reduction), scheme.blockSize);
    return Grouping::perTensor(shape);
}

ScaleRule scaleRuleFor(const Scheme& scheme, Role role)
{
    const FormatInfo& info = infoOf(scheme.format);
    return {codeRangeOf(scheme, role), scheme.symmetric, info.isSigned, info.grid, info.scaleKind};
}

std::vector<std::int32_t> unpackCodes(const Tensor& codes)
{
    return unpackCodes(codes, 0, codes.size());
}

std::vector<std::int32_t> unpackCodes(const Tensor& codes, std::size_t first, std::size_t count)
{
    const std::size_t bits = bitWidth(codes.dtype());
    if (bits > 8)
        return toVector<std::int32_t>(
            codes.reshaped({static_cast<std::int64_t>(codes.size())}).rows(first, count));
    const bool isSigned = codes.dtype() == DType::Int8 || codes.dtype() == DType::Int4
        || codes.dtype() == DType::Int2;
    const std::span<const std::uint8_t> bytes = codes.values<std::uint8_t>();
    const std::int32_t levels = 1 << bits;
    std::vector<std::int32_t> result(count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t bit = (first + i) * bits;
        const std::int32_t field = (bytes[bit / 8] >> (bit % 8)) & (levels - 1);
        result[i] = isSigned && field >= levels / 2 ? field - levels : field;
    }
    return result;
}

Tensor packCodes(Format format, Shape shape, std::span<const std::int32_t> codes)
{
    const FormatInfo& info = infoOf(format);
    std::vector<std::uint8_t> bytes(storageBytes(info.storage, codes.size()));
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t bit = i * info.bits;
        if (info.bits >= 8)
            std::memcpy(&bytes[bit / 8], &codes[i], info.bits / 8);
        else
            bytes[bit / 8] |= (codes[i] & ((1 << info.bits) - 1)) << (bit % 8);
    }
    return Tensor::fromBytes(info.storage, std::move(shape), std::as_bytes(std::span(bytes)));
}

} // namespace quantscope
