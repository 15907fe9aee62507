#include "engine/plan/layer_patterns.h"

#include "engine/base/error.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

namespace quantscope {
namespace {

constexpr std::string_view operatorPrefix = "op:";

bool globMatches(const std::string& pattern, const Layer& layer)
{
    const auto matches = [&](const std::string& name) {
        return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    return matches(layer.id) || std::ranges::any_of(layer.weights, matches, &LayerWeight::name);
}

/// Fewer layers are clearer by their ids.
constexpr std::size_t fewestForPattern = 3;

std::string literal(std::string_view text)
{
    std::string glob;
    for (const char letter : text)
        (glob += std::string_view("*?[]\\").find(letter) == std::string_view::npos ? "" : "\\") +=
            letter;
    return glob;
}

/// Globs that match all of `names`, the simplest first: by their start, their end, and each longest
/// text that they all hold.
std::vector<std::string> sharedPatterns(const std::vector<std::string>& names)
{
    const std::string_view first = names.front();
    std::string_view start = first;
    std::string_view end = first;
    for (const std::string& name : names) {
        while (!name.starts_with(start))
            start.remove_suffix(1);
        while (!name.ends_with(end))
            end.remove_prefix(1);
    }
    std::vector<std::string> globs{literal(start) + '*', '*' + literal(end),
                                   literal(start) + '*' + literal(end)};
    const auto isShared = [&names](std::string_view part) {
        return std::ranges::all_of(names, [part](const std::string& name) {
            return name.find(part) != std::string::npos;
        });
    };
    for (std::size_t from = 0, to = 0; from < first.size(); ++from) {
        const std::size_t reached = to = std::max(to, from);
        while (to < first.size() && isShared(first.substr(from, to + 1 - from)))
            ++to;
        if (to > reached)
            globs.push_back('*' + literal(first.substr(from, to - from)) + '*');
    }
    return globs;
}

} // namespace

std::string withAnyNumbers(std::string_view name)
{
    std::string glob;
    bool isInNumber = false;
    for (const char letter : literal(name)) {
        const bool isDigit = letter >= '0' && letter <= '9';
        if (!std::exchange(isInNumber, isDigit) || !isDigit)
            glob += isDigit ? '*' : letter;
    }
    return glob;
}

std::string patternOfValue(const std::string& name)
{
    return "tensor:" + name;
}

std::optional<std::string> valueNamedBy(const std::string& pattern)
{
    const std::string prefix = patternOfValue("");
    return pattern.starts_with(prefix) ? std::optional(pattern.substr(prefix.size()))
                                       : std::nullopt;
}

bool matchesNode(const std::string& pattern, const std::string& id, const std::string& op)
{
    return pattern == id || lowerCase(pattern) == concat(operatorPrefix, lowerCase(op))
        || fnmatch(pattern.c_str(), id.c_str(), 0) == 0;
}

LayerPatterns::LayerPatterns(const std::vector<Layer>& layers)
    : m_layers(layers)
{
    for (std::size_t i = 0; i < layers.size(); ++i) {
        m_byId.emplace(layers[i].id, i);
        for (const LayerWeight& weight : layers[i].weights) {
            std::vector<std::size_t>& readers = m_byWeight[weight.name];
            if (readers.empty() || readers.back() != i)
                readers.push_back(i);
        }
    }
}

std::vector<std::size_t> LayerPatterns::find(const std::string& pattern) const
{
    if (const auto found = m_byId.find(pattern); found != m_byId.end())
        return {found->second};
    if (const auto found = m_byWeight.find(pattern); found != m_byWeight.end())
        return found->second;

    const std::string lower = lowerCase(pattern);
    const std::optional<std::string> value = valueNamedBy(pattern);
    std::vector<std::size_t> matches;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Layer& layer = m_layers[i];
        if ((value && (layer.reads(*value) || layer.hasResult(*value)))
            || (lower.starts_with(operatorPrefix)
                    ? lower.substr(operatorPrefix.size()) == lowerCase(layer.op)
                    : globMatches(pattern, layer)))
            matches.push_back(i);
    }
    return matches;
}

std::vector<std::string> LayerPatterns::describe(std::vector<std::size_t> chosen) const
{
    std::ranges::sort(chosen);
    if (chosen.size() >= fewestForPattern) {
        std::vector<std::string> candidates{concat(operatorPrefix, m_layers[chosen.front()].op)};
        std::array<std::vector<std::string>, 2> names;
        for (const std::size_t place : chosen) {
            const Layer& layer = m_layers[place];
            names[0].push_back(layer.id);
            names[1].push_back(layer.weights.empty() ? "" : layer.weights.front().name);
        }
        for (const std::vector<std::string>& each : names)
            std::ranges::move(sharedPatterns(each), std::back_inserter(candidates));
        for (const std::string& candidate : candidates) {
            if (find(candidate) == chosen)
                return {candidate};
        }
    }
    std::map<std::string, std::vector<std::size_t>> byRole;
    for (const std::size_t layer : chosen)
        byRole[withAnyNumbers(m_layers[layer].id)].push_back(layer);
    std::vector<std::string> patterns;
    std::map<std::string, bool> fits;
    for (const std::size_t layer : chosen) {
        const std::string role = withAnyNumbers(m_layers[layer].id);
        const std::vector<std::size_t>& alike = byRole[role];
        if (layer == alike.front())
            fits[role] = alike.size() >= fewestForPattern && find(role) == alike;
        if (!fits[role] || layer == alike.front())
            patterns.push_back(fits[role] ? role : m_layers[layer].id);
    }
    return patterns;
}

std::vector<std::size_t> LayerPatterns::match(const std::string& pattern) const
{
    std::vector<std::size_t> matches = find(pattern);
    if (matches.empty())
        throw badInput("The pattern ", inQuotes(pattern), " matches no layer. ",
                       suggestion(pattern));
    return matches;
}

std::string LayerPatterns::suggestion(const std::string& pattern) const
{
    if (m_layers.empty())
        return "The model has none that can be quantized.";
    std::set<std::string> operators;
    std::vector<std::string> names;
    for (const Layer& layer : m_layers) {
        operators.insert(layer.op);
        names.push_back(layer.id);
        for (const LayerWeight& weight : layer.weights)
            names.push_back(weight.name);
    }
    if (lowerCase(pattern).starts_with(operatorPrefix))
        return concat("The layers' operators are ", listOf({operators.begin(), operators.end()}),
                      '.');
    std::vector<std::string> nearest = nearestNames(pattern, names);
    std::ranges::transform(nearest, nearest.begin(), inQuotes);
    return concat("The nearest names are ", listOf(nearest), '.');
}

} // namespace quantscope
