#include "engine/quant/scheme.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace quantscope {
namespace {

constexpr std::array<FormatInfo, 5> formatTable{{
    {Format::None, "none", DType::Float32, 32, true},
    {Format::Int8, "int8", DType::Int8, 8, true},
    {Format::UInt8, "uint8", DType::UInt8, 8, false},
    {Format::Int4, "int4", DType::Int4, 4, true},
    {Format::UInt4, "uint4", DType::UInt4, 4, false},
}};

constexpr std::int64_t maxBlockSize = std::int64_t{1} << 30U;

std::string formatNames()
{
    std::vector<std::string> names;
    for (const FormatInfo& info : formats())
        names.emplace_back(info.name);
    return listOf(names, names.size());
}

void readGranularity(std::string_view part, Scheme& scheme)
{
    const std::size_t at = part.find('@');
    if (at != std::string_view::npos) {
        scheme.axis = parseInteger(part.substr(at + 1));
        if (!scheme.axis)
            throw badInput(inQuotes(part), " needs a whole number after the @, as in channel@0.");
    }
    const std::string_view name = part.substr(0, at);
    if (name == "channel") {
        scheme.granularity = Granularity::Channel;
        return;
    }
    scheme.granularity = Granularity::Block;
    scheme.blockSize = parseInteger(name.substr(std::string_view("block").size())).value_or(0);
    if (scheme.blockSize < 1 || scheme.blockSize > maxBlockSize)
        throw badInput(inQuotes(part), " needs a block size from 1 to 2^30, as in block32.");
}

/// Applies one lower-case part and returns what it sets.
std::string_view readPart(std::string_view part, Scheme& scheme)
{
    const auto* format = std::ranges::find(formatTable, part, &FormatInfo::name);
    if (format != formatTable.end()) {
        scheme.format = format->format;
        return "format";
    }
    if (part == "tensor") {
        scheme.granularity = Granularity::Tensor;
        return "granularity";
    }
    if (part == "channel" || part.starts_with("channel@") || part.starts_with("block")) {
        readGranularity(part, scheme);
        return "granularity";
    }
    if (part == "sym" || part == "asym") {
        scheme.symmetric = part == "sym";
        return "symmetry";
    }
    if (part == "mse" || part == "entropy") {
        scheme.method = part == "mse" ? RangeMethod::Mse : RangeMethod::Entropy;
    } else if (const auto percentile =
                   part.starts_with('p') ? parseReal(part.substr(1)) : std::nullopt) {
        if (std::isnan(*percentile) || *percentile <= 0 || *percentile > 100)
            throw badInput("the percentile in ", inQuotes(part),
                           " must be above 0 and at most 100.");
        scheme.method = RangeMethod::Percentile;
        scheme.percentile = *percentile;
    } else if (part != "minmax") {
        throw badInput("unknown part ", inQuotes(part), ". The formats are ", formatNames(),
                       "; the other parts are tensor, channel[@AXIS], blockN[@AXIS], sym, asym, "
                       "minmax, a percentile such as p99.99, mse and entropy.");
    }
    return "range method";
}

Scheme readScheme(std::string_view text, Role role)
{
    Scheme scheme;
    scheme.granularity = role == Role::Weight ? Granularity::Channel : Granularity::Tensor;
    std::map<std::string_view, std::string_view> given;
    for (const std::string_view spaced : split(text, ':')) {
        const std::string_view part = trimmed(spaced);
        if (part.empty())
            throw badInput("a part is empty. Write FORMAT[:PART...], as in int8:channel.");
        const auto [earlier, isNew] = given.emplace(readPart(part, scheme), part);
        if (!isNew) {
            throw badInput("the ", earlier->first, " is given twice, as ",
                           inQuotes(earlier->second), " and ", inQuotes(part), '.');
        }
    }
    if (!given.contains("format"))
        throw badInput("it names no format. The formats are ", formatNames(), '.');
    if (scheme.isNone()) {
        if (given.size() > 1)
            throw badInput("'none' takes no other part.");
        return {};
    }
    if (!given.contains("symmetry"))
        scheme.symmetric = infoOf(scheme.format).isSigned;
    return scheme;
}

} // namespace

std::span<const FormatInfo> formats()
{
    return std::span(formatTable).subspan(1);
}

const FormatInfo& infoOf(Format format)
{
    return formatTable.at(static_cast<std::size_t>(format));
}

Scheme parseScheme(std::string_view text, Role role)
{
    return about("Bad scheme " + inQuotes(text), [&] { return readScheme(lowerCase(text), role); });
}

SchemeParts partsOf(const Scheme& scheme)
{
    const std::array<std::string, 3> granularities{"tensor", "channel",
                                                   concat("block", scheme.blockSize)};
    const std::array<std::string, 4> methods{"minmax", 'p' + formatReal(scheme.percentile), "mse",
                                             "entropy"};
    std::string granularity = granularities.at(static_cast<std::size_t>(scheme.granularity));
    if (scheme.axis && scheme.granularity != Granularity::Tensor)
        granularity += concat('@', *scheme.axis);
    return {std::string(infoOf(scheme.format).name), granularity, scheme.symmetric ? "sym" : "asym",
            methods.at(static_cast<std::size_t>(scheme.method))};
}

std::string toString(const Scheme& scheme, Role role)
{
    const SchemeParts parts = partsOf(scheme);
    std::string text = parts.format;
    if (scheme.isNone())
        return text;
    if (role == Role::Weight || scheme.granularity != Granularity::Tensor)
        text += ':' + parts.granularity;
    if (scheme.symmetric != infoOf(scheme.format).isSigned)
        text += ':' + parts.symmetry;
    if (scheme.method != RangeMethod::MinMax)
        text += ':' + parts.method;
    return text;
}

} // namespace quantscope
