#include "engine/base/error.h"
#include "engine/quant/scheme.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace quantscope {
namespace {

constexpr std::int64_t maxBlockSize = std::int64_t{1} << 30U;
constexpr std::size_t maxStages = 4;

/// By what each sets: the parts of one stage.
using GivenParts = std::map<std::string_view, std::string_view>;

std::string formatNames()
{
    std::vector<std::string> names;
    for (const FormatInfo& info : formats())
        names.emplace_back(info.name);
    names.emplace_back("ggml's, such as q4_k");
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
    if (name == "tensor" || name == "channel") {
        scheme.granularity = name == "tensor" ? Granularity::Tensor : Granularity::Channel;
        return;
    }
    scheme.granularity = Granularity::Block;
    scheme.blockSize = parseInteger(name.substr(std::string_view("block").size())).value_or(0);
    if (scheme.blockSize < 1 || scheme.blockSize > maxBlockSize)
        throw badInput(inQuotes(part), " needs a block size from 1 to 2^30, as in block32.");
}

/// The two sides of the ".." after the "=".
std::pair<std::string_view, std::string_view> endsOf(std::string_view part)
{
    part.remove_prefix(part.find('=') + 1);
    const std::size_t dots = part.find("..");
    return {part.substr(0, dots), dots == std::string_view::npos ? "" : part.substr(dots + 2)};
}

/// NaN unless it is a number that a float holds.
float finiteFloat(std::string_view text)
{
    const double value = parseReal(text.substr(text.starts_with('+') ? 1 : 0)).value_or(NAN);
    return std::abs(value) < 0x1.ffffffp127 ? static_cast<float>(value) : NAN;
}

void readFixedRange(std::string_view part, Scheme& scheme)
{
    scheme.method = part.starts_with("clip") ? RangeMethod::Clip : RangeMethod::Fixed;
    if (part.starts_with("amax")
        || (part.starts_with("clip") && part.find("..") == std::string_view::npos)) {
        const float amax = finiteFloat(part.substr(part.find('=') + 1));
        if (std::isnan(amax) || amax < 0)
            throw badInput(inQuotes(part),
                           " needs a finite number that is not negative, as in amax=6.");
        scheme.fixedRange = {-amax, amax};
        return;
    }
    const auto [lower, upper] = endsOf(part);
    scheme.fixedRange = {finiteFloat(lower), finiteFloat(upper)};
    if (!std::isless(scheme.fixedRange.lower, scheme.fixedRange.upper))
        throw badInput(inQuotes(part),
                       " needs two finite numbers, the lower first, as in range=-1..6.");
}

bool readMethod(std::string_view part, Scheme& scheme)
{
    if (part == "mse" || part == "entropy") {
        scheme.method = part == "mse" ? RangeMethod::Mse : RangeMethod::Entropy;
    } else if (part.starts_with("amax") || part.starts_with("range") || part.starts_with("clip")) {
        readFixedRange(part, scheme);
    } else if (part.starts_with("headroom")) {
        scheme.method = RangeMethod::Headroom;
        scheme.headroom = parseReal(part.substr(part.find('=') + 1)).value_or(NAN);
        if (std::isnan(scheme.headroom) || scheme.headroom <= 0 || scheme.headroom > 1000)
            throw badInput(inQuotes(part),
                           " needs a percentage above 0 and up to 1000, as in headroom=25.");
    } else if (const auto percentile =
                   part.starts_with('p') ? parseReal(part.substr(1)) : std::nullopt) {
        if (std::isnan(*percentile) || *percentile <= 0 || *percentile > 100)
            throw badInput("the percentile in ", inQuotes(part),
                           " must be above 0 and at most 100.");
        scheme.method = RangeMethod::Percentile;
        scheme.percentile = *percentile;
    } else {
        return part == "minmax";
    }
    return true;
}

bool readCodes(std::string_view part, Scheme& scheme)
{
    constexpr std::array<std::string_view, 3> names{"full", "narrow", "reduced"};
    if (const auto* found = std::ranges::find(names, part); found != names.end()) {
        scheme.codeUse = static_cast<CodeUse>(1 + (found - names.begin()));
        return true;
    }
    if (!part.starts_with("codes"))
        return false;
    const std::int64_t lowest = parseInteger(endsOf(part).first).value_or(INT64_MAX);
    const std::int64_t highest = parseInteger(endsOf(part).second).value_or(INT64_MAX);
    if (!std::in_range<std::int32_t>(lowest) || !std::in_range<std::int32_t>(highest)
        || lowest >= highest)
        throw badInput(inQuotes(part), " needs two codes, the lower first, as in codes=-64..63.");
    scheme.codeUse = CodeUse::Custom;
    scheme.customCodes = {static_cast<std::int32_t>(lowest), static_cast<std::int32_t>(highest)};
    return true;
}

/// Applies one lower-case part and returns what it sets.
std::string_view readPart(std::string_view part, Scheme& scheme)
{
    if (const FormatInfo* format = formatNamed(part)) {
        scheme.format = format->format;
        return "format";
    }
    if (part == "tensor" || part == "channel" || part.starts_with("channel@")
        || part.starts_with("block")) {
        readGranularity(part, scheme);
        return "granularity";
    }
    if (part == "token") {
        scheme.granularity = Granularity::Block;
        scheme.blockSize = Scheme::wholeToken;
        return "granularity";
    }
    if (part == "sym" || part == "asym") {
        scheme.symmetric = part == "sym";
        return "symmetry";
    }
    if (part == "dynamic") {
        scheme.dynamic = true;
        return "word 'dynamic'";
    }
    if (readCodes(part, scheme))
        return "code range";
    if (readMethod(part, scheme))
        return "range method";
    throw badInput("unknown part ", inQuotes(part), ". The formats are ", formatNames(),
                   "; the other parts are tensor, channel[@AXIS], blockN[@AXIS], token, sym, asym, "
                   "minmax, a percentile such as p99.99, mse, entropy, amax=X, range=LO..HI, "
                   "clip=X, headroom=PERCENT, full, "
                   "narrow, reduced, codes=MIN..MAX and dynamic.");
}

void requireSoundCodes(const Scheme& scheme, Role role)
{
    const FormatInfo& info = infoOf(scheme.format);
    if (info.isFloat()) {
        if (!scheme.symmetric)
            throw badInput(info.name, " has no zero point, so it cannot be 'asym'.");
        if (scheme.codeUse > CodeUse::Full)
            throw badInput("only integer formats take a code range, and not ", info.name, '.');
        return;
    }
    const CodeRange full = fullCodeRange(scheme.format);
    const CodeRange codes = codeRangeOf(scheme, role);
    if (codes.lowest < full.lowest || codes.highest > full.highest)
        throw badInput("the codes of ", info.name, " reach only from ", full.lowest, " to ",
                       full.highest, '.');
    const std::int32_t middle = middleCode({.codes = codes, .isSigned = info.isSigned});
    if (scheme.symmetric && (codes.lowest > middle || codes.highest <= middle))
        throw badInput("the codes ", codes.lowest, "..", codes.highest,
                       " do not lie around a zero point of ", middle,
                       ". Use 'asym', or more codes.");
}

/// Of a format that is defined for blocks of one size.
void implyBlocks(Scheme& scheme, Role role, const GivenParts& given)
{
    const FormatInfo& info = infoOf(scheme.format);
    if (given.contains("granularity") && scheme.blockSize != info.blockSize)
        throw badInput(info.name, " always has blocks of ", info.blockSize,
                       ", which conflicts with ", inQuotes(given.at("granularity")), '.');
    if (scheme.method == RangeMethod::Fixed && info.scaleKind == ScaleKind::PowerOfTwo)
        throw badInput("each block of ", info.name,
                       " has a range of its own, so none can be fixed.");
    scheme.granularity = Granularity::Block;
    scheme.blockSize = info.blockSize;
    scheme.dynamic = role == Role::Activation;
}

void requireSoundDynamic(const Scheme& scheme, Role role)
{
    if (role == Role::Weight)
        throw badInput("only activations can be 'dynamic'.");
    // NVFP4's global scale is fixed, whatever its blocks do.
    if (scheme.method != RangeMethod::MinMax
        && (scheme.method != RangeMethod::Fixed || scheme.format != Format::NvFp4))
        throw badInput("scales that are found while the model runs go by the least and greatest "
                       "value, which conflicts with ",
                       inQuotes(partsOf(scheme).method), '.');
}

void requireSoundRole(const Scheme& scheme, Role role)
{
    if (scheme.isPerToken() && role != Role::Activation)
        throw badInput("only activations can have a scale per 'token'.");
    if (scheme.method == RangeMethod::Headroom
        && (role != Role::Activation || scheme.granularity != Granularity::Tensor))
        throw badInput("only activations with one scale per tensor can have 'headroom'.");
}

Scheme readStage(std::string_view text, Role role)
{
    Scheme scheme;
    scheme.granularity = role == Role::Weight ? Granularity::Channel : Granularity::Tensor;
    GivenParts given;
    for (const std::string_view spaced : split(text == "dynamic" ? "uint8:dynamic" : text, ':')) {
        const std::string_view part = trimmed(spaced);
        if (part.empty())
            throw badInput("a part is empty. Write FORMAT[:PART...], as in int8:channel.");
        const auto [earlier, isNew] = given.emplace(readPart(part, scheme), part);
        if (!isNew)
            throw badInput("the ", earlier->first, " is given twice, as ",
                           inQuotes(earlier->second), " and ", inQuotes(part), '.');
    }
    if (!given.contains("format"))
        throw badInput("it names no format. The formats are ", formatNames(), '.');
    if (scheme.isNone()) {
        if (given.size() > 1)
            throw badInput("'none' takes no other part.");
        return {};
    }
    if (const FormatInfo& info = infoOf(scheme.format); info.isGgml()) {
        if (given.size() > 1 || role != Role::Weight)
            throw badInput(info.name, " is a type for a model's weights, and takes no other part.");
        return schemeOf(scheme.format);
    }
    if (!given.contains("symmetry"))
        scheme.symmetric = infoOf(scheme.format).isSigned;
    requireSoundCodes(scheme, role);
    requireSoundRole(scheme, role);
    scheme.dynamic = scheme.dynamic || scheme.isPerToken();
    if (scheme.dynamic || (role == Role::Activation && infoOf(scheme.format).blockSize > 0))
        requireSoundDynamic(scheme, role);
    if (infoOf(scheme.format).blockSize > 0)
        implyBlocks(scheme, role, given);
    return scheme;
}

/// At each + that is not a number's sign, as in amax=1e+3.
std::vector<std::string_view> splitStages(std::string_view text)
{
    std::vector<std::string_view> stages;
    std::size_t start = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '+' && text.substr(i + 1).find_first_of("0123456789.") != 0) {
            stages.push_back(text.substr(start, i - start));
            start = i + 1;
        }
    }
    stages.push_back(text.substr(start));
    return stages;
}

Scheme readScheme(std::string_view text, Role role)
{
    const std::vector<std::string_view> stages = splitStages(text);
    if (stages.size() > maxStages)
        throw badInput("at most ", maxStages, " schemes can follow one another.");
    Scheme scheme = readStage(stages.front(), role);
    for (const std::string_view stage : std::span(stages).subspan(1)) {
        scheme.laterStages.push_back(readStage(stage, role));
        if (scheme.isNone() || scheme.laterStages.back().isNone())
            throw badInput("'none' cannot be joined to another scheme with +.");
        if (scheme.isGgml() || scheme.laterStages.back().isGgml())
            throw badInput("ggml's types cannot be joined to another scheme with +.");
    }
    return scheme;
}

} // namespace

Scheme parseScheme(std::string_view text, Role role)
{
    return about("Bad scheme " + inQuotes(text), [&] { return readScheme(lowerCase(text), role); });
}

Scheme withPart(const Scheme& scheme, std::string_view part, Role role)
{
    Scheme probe = scheme;
    if (part.empty()) {
        probe.codeUse = CodeUse::Usual;
        probe.customCodes = {};
        return probe;
    }
    const bool isFormat =
        about("Bad part " + inQuotes(part), [&] { return readPart(part, probe); }) == "format";
    if (probe.isNone() || scheme.isNone() || probe.isGgml())
        return isFormat ? parseScheme(part, role) : scheme;

    const SchemeParts old = partsOf(scheme);
    const FormatInfo& from = infoOf(scheme.format);
    // A format brings its usual symmetry along, unless it is as signed as the one before.
    const bool keepsSymmetry = from.isSigned == infoOf(probe.format).isSigned;
    std::string text = isFormat ? std::string(part) : concat(old.format, ':', part);
    Scheme result = parseScheme(text, role);
    for (const std::string& kept :
         {keepsSymmetry ? old.symmetry : "", old.granularity, old.method, old.codes}) {
        try {
            // "minmax" is how a dynamic scheme is made static again.
            if (kept.empty() || (kept == "dynamic" && part == "minmax") || (kept == "minmax"))
                continue;
            result = readStage(concat(text, ':', kept), role);
            text += ':' + kept;
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): a conflicting part is dropped.
        }
    }
    result.laterStages = scheme.laterStages;
    return result;
}

} // namespace quantscope
