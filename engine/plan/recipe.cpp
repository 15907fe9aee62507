#include "engine/plan/recipe.h"

#include "engine/plan/layer_patterns.h"

namespace quantscope {

void Recipe::setDestination(const Destination& destination)
{
    target = destination.target;
    form = destination.form;
    convention = destination.convention;
    targetCpu = destination.cpu;
    constantBOnly = destination.constantBOnly;
}

LayerSchemes defaultSchemes(const Recipe& recipe, bool hasData)
{
    return {recipe.weights,
            recipe.activations.value_or(
                hasData ? usualActivations(recipe.destination(), recipe.weights) : Scheme())};
}

std::optional<Refusal> whyUnsupported(const Destination& destination, const Layer& layer,
                                      const LayerSchemes& schemes)
{
    return whyUnsupported(destination, schemes.relevantTo(layer).weights,
                          layer.activations.empty() ? std::nullopt
                                                    : std::optional(schemes.activations));
}

std::vector<LayerSchemes> schemesByLayer(const Recipe& recipe, const std::vector<Layer>& layers,
                                         bool hasData)
{
    std::vector<LayerSchemes> schemes(layers.size(), defaultSchemes(recipe, hasData));
    std::vector<bool> followsWeights(layers.size(), hasData && !recipe.activations);
    const LayerPatterns patterns(layers);
    for (const Rule& rule : recipe.rules) {
        const Scheme usual =
            usualActivations(recipe.destination(), rule.weights.value_or(recipe.weights));
        for (const std::size_t layer : patterns.match(rule.match)) {
            LayerSchemes& chosen = schemes[layer];
            followsWeights[layer] = followsWeights[layer] && !rule.activations;
            chosen = {rule.weights.value_or(chosen.weights),
                      followsWeights[layer] ? usual
                                            : rule.activations.value_or(chosen.activations)};
        }
    }
    return schemes;
}

} // namespace quantscope
