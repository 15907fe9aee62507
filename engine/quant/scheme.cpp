#include "engine/quant/scheme.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace quantscope {
namespace {

/// The shortest text that reads back as this float.
std::string shortest(float value)
{
    std::array<char, 32> buffer{};
    return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr};
}

std::string methodOf(const Scheme& scheme)
{
    const Range range = scheme.fixedRange;
    const bool isEven = range.lower == -range.upper;
    const std::string ends =
        isEven ? shortest(range.upper) : shortest(range.lower) + ".." + shortest(range.upper);
    const std::array<std::string, 7> methods{scheme.dynamic ? "dynamic" : "minmax",
                                             'p' + formatReal(scheme.percentile),
                                             "mse",
                                             "entropy",
                                             (isEven ? "amax=" : "range=") + ends,
                                             "clip=" + ends,
                                             "headroom=" + formatReal(scheme.headroom)};
    return methods.at(static_cast<std::size_t>(scheme.method));
}

std::string stageText(const Scheme& scheme, Role role)
{
    const SchemeParts parts = partsOf(scheme);
    const FormatInfo& info = infoOf(scheme.format);
    std::string text = parts.format;
    if (scheme.isNone())
        return text;
    if (info.blockSize > 0 ? scheme.axis.has_value()
                           : role == Role::Weight || scheme.granularity != Granularity::Tensor)
        text += ':' + parts.granularity;
    if (scheme.symmetric != info.isSigned)
        text += ':' + parts.symmetry;
    if (scheme.method != RangeMethod::MinMax
        || (scheme.dynamic && info.blockSize == 0 && !scheme.isPerToken()))
        text += ':' + parts.method;
    return parts.codes.empty() ? text : text + ':' + parts.codes;
}

} // namespace

std::vector<Scheme> Scheme::stages() const
{
    std::vector<Scheme> all{*this};
    all.front().laterStages.clear();
    all.insert(all.end(), laterStages.begin(), laterStages.end());
    return all;
}

bool isClippable(const Scheme& scheme)
{
    return !scheme.isNone() && !scheme.dynamic && !scheme.isGgml();
}

Scheme clippedTo(Scheme scheme, Range range)
{
    scheme.method = RangeMethod::Clip;
    scheme.percentile = 0;
    scheme.headroom = 0;
    scheme.fixedRange = range.withZero();
    return scheme;
}

CodeRange codeRangeOf(const Scheme& scheme, Role role)
{
    const CodeRange full = fullCodeRange(scheme.format);
    const CodeRange narrow{full.lowest + 1, full.highest};
    switch (scheme.codeUse) {
    case CodeUse::Usual:
        // Integer kernels may negate a weight, which -128 would not survive.
        return role == Role::Weight && scheme.format == Format::Int8 && scheme.symmetric ? narrow
                                                                                         : full;
    case CodeUse::Full:
        return full;
    case CodeUse::Narrow:
        return narrow;
    case CodeUse::Custom:
        return scheme.customCodes;
    case CodeUse::Reduced:
        break;
    }
    // ONNX Runtime's ranges: -64..64 for int8, but -4..3 for int4.
    const FormatInfo& info = infoOf(scheme.format);
    return {full.lowest / 2,
            info.isSigned && info.bits >= 8 ? -(full.lowest / 2) : full.highest / 2};
}

SchemeParts partsOf(const Scheme& scheme)
{
    const std::array<std::string, 3> granularities{
        "tensor", "channel", scheme.isPerToken() ? "token" : concat("block", scheme.blockSize)};
    const std::array<std::string, 5> codes{
        "", "full", "narrow", "reduced",
        concat("codes=", scheme.customCodes.lowest, "..", scheme.customCodes.highest)};
    std::string granularity = granularities.at(static_cast<std::size_t>(scheme.granularity));
    if (scheme.axis && scheme.granularity != Granularity::Tensor)
        granularity += concat('@', *scheme.axis);
    return {std::string(infoOf(scheme.format).name), granularity, scheme.symmetric ? "sym" : "asym",
            methodOf(scheme), codes.at(static_cast<std::size_t>(scheme.codeUse))};
}

std::string toString(const Scheme& scheme, Role role)
{
    std::string text = stageText(scheme, role);
    for (const Scheme& stage : scheme.laterStages)
        text += '+' + stageText(stage, role);
    return text;
}

} // namespace quantscope
