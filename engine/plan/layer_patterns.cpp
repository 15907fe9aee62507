#include "engine/plan/layer_patterns.h"

#include "engine/base/error.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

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

} // namespace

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

std::vector<std::size_t> LayerPatterns::match(const std::string& pattern) const
{
    if (const auto found = m_byId.find(pattern); found != m_byId.end())
        return {found->second};
    if (const auto found = m_byWeight.find(pattern); found != m_byWeight.end())
        return found->second;

    const std::string lower = lowerCase(pattern);
    std::vector<std::size_t> matches;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        if (lower.starts_with(operatorPrefix)
                ? lower.substr(operatorPrefix.size()) == lowerCase(m_layers[i].op)
                : globMatches(pattern, m_layers[i]))
            matches.push_back(i);
    }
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
