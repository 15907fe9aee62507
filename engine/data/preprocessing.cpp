#include "engine/data/preprocessing.h"

#include "engine/base/choice.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 3> scalingNames{"unit", "imagenet", "raw"};
constexpr std::array<std::string_view, 3> fitNames{"stretch", "crop", "pad"};
constexpr std::array<std::string_view, 7> filterNames{"nearest", "lanczos", "bilinear", "bicubic",
                                                      "box",     "hamming", "gaussian"};

} // namespace

void Preprocessing::stateScale(Scaling stated)
{
    scaling = stated;
    mean.clear();
    deviation.clear();
    isScaleStated = true;
    refusal.clear();
}

bool Preprocessing::isScaleAssumed() const
{
    return !isScaleStated && scaling == Scaling::Unit && mean.empty() && deviation.empty();
}

Preprocessing::Scaling parseScaling(std::string_view text)
{
    return parseChoice<Preprocessing::Scaling>(text, scalingNames, "preprocessing");
}

Preprocessing::Fit parseFit(std::string_view text)
{
    return parseChoice<Preprocessing::Fit>(text, fitNames, "fit");
}

Preprocessing::Filter parseFilter(std::string_view text)
{
    return parseChoice<Preprocessing::Filter>(text, filterNames, "resampling filter");
}

std::string_view nameOf(Preprocessing::Filter filter)
{
    return filterNames.at(static_cast<std::size_t>(filter));
}

std::string_view nameOf(Preprocessing::Scaling scaling)
{
    return scalingNames.at(static_cast<std::size_t>(scaling));
}

std::string_view nameOf(Preprocessing::Fit fit)
{
    return fitNames.at(static_cast<std::size_t>(fit));
}

Preprocessing::Size parseSize(std::string_view text)
{
    const std::string lower = lowerCase(text);
    const std::vector<std::string_view> sides = split(lower, 'x');
    const Preprocessing::Size size{parseInteger(trimmed(sides.front())).value_or(0),
                                   parseInteger(trimmed(sides.back())).value_or(0)};
    if (sides.size() > 2 || std::min(size.width, size.height) < 1
        || std::max(size.width, size.height) > Preprocessing::maxSide)
        throw badInput("The size ", inQuotes(text),
                       " is not WIDTHxHEIGHT, as in 320x240, with sides from 1 to ",
                       Preprocessing::maxSide, '.');
    return size;
}

std::vector<float> parseChannelValues(std::string_view text)
{
    std::vector<float> values;
    for (const std::string_view part : split(text, ','))
        values.push_back(static_cast<float>(parseReal(trimmed(part)).value_or(NAN)));
    if ((values.size() != 1 && values.size() != 3)
        || !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw badInput(inQuotes(text), " is not one number, or three with commas between them.");
    return values;
}

} // namespace quantscope
