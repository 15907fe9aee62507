#include "engine/data/setting_values.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

SettingValues::SettingValues(nlohmann::json object)
    : m_object(std::move(object))
{
}

bool SettingValues::has(const char* key) const
{
    return m_object.contains(key) && !m_object[key].is_null();
}

const nlohmann::json& SettingValues::at(const char* key) const
{
    if (!has(key))
        throw refusal(key);
    return m_object[key];
}

bool SettingValues::isOn(const char* key) const
{
    if (has(key) && !at(key).is_boolean())
        throw refusal(key);
    return has(key) && at(key).get<bool>();
}

double SettingValues::positive(const char* key) const
{
    if (!at(key).is_number() || at(key).get<double>() <= 0)
        throw refusal(key);
    return at(key).get<double>();
}

std::int64_t SettingValues::length(const char* key) const
{
    return lengthIn(key, at(key));
}

std::int64_t SettingValues::lengthIn(const char* key, const nlohmann::json& part) const
{
    const double value = part.is_number() ? part.get<double>() : 0;
    if (value < 1 || value > Preprocessing::maxSide || value != std::floor(value))
        throw refusal(key);
    return static_cast<std::int64_t>(value);
}

Preprocessing::Size SettingValues::size(const char* key) const
{
    const nlohmann::json& value = at(key);
    if (value.is_array() && value.size() == 2)
        return {lengthIn(key, value[1]), lengthIn(key, value[0])};
    if (value.contains("width") && value.contains("height"))
        return {lengthIn(key, value["width"]), lengthIn(key, value["height"])};
    return {length(key), length(key)};
}

std::vector<double> SettingValues::perChannel(const char* key) const
{
    const nlohmann::json& value = at(key);
    if (value.is_number())
        return {value.get<double>()};
    if (!value.is_array() || (value.size() != 1 && value.size() != 3)
        || !std::ranges::all_of(value, &nlohmann::json::is_number))
        throw refusal(key);
    return value.get<std::vector<double>>();
}

Error SettingValues::refusal(const char* key) const
{
    constexpr std::size_t longestShown = 80;
    if (!has(key))
        return badInput("the setting ", inQuotes(key), " is missing.");
    return badInput("the setting ", inQuotes(key), " is ",
                    m_object[key].dump(-1, ' ', true).substr(0, longestShown),
                    ", which is not supported.");
}

} // namespace quantscope
