#include "engine/plan/recipe.h"

#include "engine/base/error.h"
#include "engine/plan/layer_patterns.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 3> cpuNames{"this", "any", "vnni"};

} // namespace

TargetCpu parseTargetCpu(std::string_view name)
{
    const auto* found = std::ranges::find(cpuNames, lowerCase(name));
    if (found == cpuNames.end())
        throw badInput("Unknown target CPU ", inQuotes(name),
                       ". The choices are this, any and vnni.");
    return static_cast<TargetCpu>(found - cpuNames.begin());
}

std::string_view nameOf(TargetCpu cpu)
{
    return cpuNames.at(static_cast<std::size_t>(cpu));
}

void requireKnownTarget(std::string_view name)
{
    if (lowerCase(name) != targetName)
        throw badInput("Unknown target ", inQuotes(name), ". The only target is ", targetName, '.');
}

void requireKnownForm(std::string_view name)
{
    if (lowerCase(name) != formName)
        throw badInput("Unknown form ", inQuotes(name), ". The only form is ", formName, '.');
}

Scheme usualActivations()
{
    return {.format = Format::UInt8, .symmetric = false};
}

LayerSchemes defaultSchemes(const Recipe& recipe, bool hasData)
{
    return {recipe.weights, recipe.activations.value_or(hasData ? usualActivations() : Scheme())};
}

std::vector<LayerSchemes> schemesByLayer(const Recipe& recipe, const std::vector<Layer>& layers,
                                         bool hasData)
{
    std::vector<LayerSchemes> schemes(layers.size(), defaultSchemes(recipe, hasData));
    const LayerPatterns patterns(layers);
    for (const Rule& rule : recipe.rules) {
        for (const std::size_t layer : patterns.match(rule.match)) {
            LayerSchemes& chosen = schemes[layer];
            chosen = {rule.weights.value_or(chosen.weights),
                      rule.activations.value_or(chosen.activations)};
        }
    }
    return schemes;
}

} // namespace quantscope
