#include "engine/data/preprocessing.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

constexpr std::int64_t maxSide = 16384;

template <typename Choice>
Choice parseChoice(std::string_view text, const char* what, const std::vector<std::string>& names)
{
    const auto found = std::ranges::find(names, lowerCase(text));
    if (found == names.end())
        throw badInput("Unknown ", what, ' ', inQuotes(text), ". The choices are ", listOf(names),
                       '.');
    return static_cast<Choice>(found - names.begin());
}

} // namespace

Preprocessing::Scaling parseScaling(std::string_view text)
{
    return parseChoice<Preprocessing::Scaling>(text, "preprocessing", {"unit", "imagenet", "raw"});
}

Preprocessing::Fit parseFit(std::string_view text)
{
    return parseChoice<Preprocessing::Fit>(text, "fit", {"stretch", "crop", "pad"});
}

Preprocessing::Size parseSize(std::string_view text)
{
    const std::string lower = lowerCase(text);
    const std::vector<std::string_view> sides = split(lower, 'x');
    const Preprocessing::Size size{parseInteger(trimmed(sides.front())).value_or(0),
                                   parseInteger(trimmed(sides.back())).value_or(0)};
    if (sides.size() > 2 || std::min(size.width, size.height) < 1
        || std::max(size.width, size.height) > maxSide)
        throw badInput("The size ", inQuotes(text),
                       " is not WIDTHxHEIGHT, as in 320x240, with sides from 1 to ", maxSide, '.');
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
