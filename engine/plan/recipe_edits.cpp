#include "engine/plan/recipe_edits.h"

#include "engine/plan/layer_patterns.h"

namespace quantscope {
namespace {

Rule ruleFor(const std::string& match, const LayerSchemes& schemes = {}, bool hasData = true)
{
    return {match, schemes.weights,
            hasData || schemes.isFloat() || schemes.activations.dynamic
                ? std::optional(schemes.activations)
                : std::nullopt,
            schemes.form};
}

std::unordered_set<std::string> idsOf(const std::vector<Layer>& layers,
                                      const std::vector<std::size_t>& chosen)
{
    std::unordered_set<std::string> ids;
    for (const std::size_t layer : chosen)
        ids.insert(layers.at(layer).id);
    return ids;
}

} // namespace

Recipe applyToLayers(Recipe recipe, const std::vector<Layer>& layers,
                     const std::vector<std::size_t>& chosen, const LayerSchemes& schemes,
                     bool hasData)
{
    const std::unordered_set<std::string> ids = idsOf(layers, chosen);
    std::unordered_map<std::string, std::optional<Form>> forms;
    std::erase_if(recipe.rules, [&](const Rule& rule) {
        if (rule.form)
            forms[rule.match] = rule.form;
        return ids.contains(rule.match);
    });
    for (const std::size_t layer : chosen) {
        Rule& rule = recipe.rules.emplace_back(ruleFor(layers[layer].id, schemes, hasData));
        rule.form = rule.form ? rule.form : forms[rule.match];
    }
    return recipe;
}

Recipe applyToRole(const Recipe& recipe, const std::vector<Layer>& layers, std::size_t layer,
                   Role role, const Scheme& scheme, bool hasData)
{
    LayerSchemes schemes = schemesByLayer(recipe, layers, hasData).at(layer);
    (role == Role::Weight ? schemes.weights : schemes.activations) = scheme;
    return applyToLayers(recipe, layers, {layer}, schemes, hasData);
}

Recipe applyToAll(const Recipe& recipe, const std::vector<Layer>& layers,
                  const LayerSchemes& schemes, bool hasData)
{
    Recipe result{schemes.weights, schemes.activations};
    result.setDestination(recipe.destination());
    result.recover = recipe.recover;
    for (const Rule& rule : recipe.rules) {
        if (rule.form)
            result.rules.push_back({.match = rule.match, .form = rule.form});
    }
    if (!hasData && !schemes.activations.dynamic)
        result.activations.reset();
    if (defaultSchemes(recipe, hasData).isFloat())
        return result;
    const std::vector<LayerSchemes> before = schemesByLayer(recipe, layers, hasData);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (before[i].isFloat())
            result.rules.push_back(ruleFor(layers[i].id));
    }
    return result;
}

Recipe setQuantized(Recipe recipe, const std::vector<Layer>& layers,
                    const std::vector<std::size_t>& chosen, bool quantized, bool hasData)
{
    const std::unordered_set<std::string> ids = idsOf(layers, chosen);
    std::erase_if(recipe.rules, [&](const Rule& rule) {
        return ids.contains(rule.match) && rule == ruleFor(rule.match);
    });

    LayerSchemes fallback = defaultSchemes(recipe, hasData);
    if (fallback.isFloat())
        fallback = defaultSchemes({}, hasData);
    const std::vector<LayerSchemes> now = schemesByLayer(recipe, layers, hasData);
    for (const std::size_t layer : chosen) {
        if (now[layer].isFloat() == quantized)
            recipe.rules.push_back(
                ruleFor(layers[layer].id, quantized ? fallback : LayerSchemes(), hasData));
    }
    return recipe;
}

Recipe restrictLayers(Recipe recipe, const std::vector<Layer>& layers,
                      const std::vector<std::string>& only, const std::vector<std::string>& skip)
{
    const LayerPatterns patterns(layers);
    std::vector<bool> kept(layers.size(), only.empty());
    for (const auto& [list, keep] : {std::pair(&only, true), std::pair(&skip, false)}) {
        for (const std::string& pattern : *list) {
            for (const std::size_t layer : patterns.match(pattern))
                kept[layer] = keep;
        }
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (!kept[i])
            recipe.rules.push_back(ruleFor(layers[i].id));
    }
    return recipe;
}

} // namespace quantscope
