#include "engine/plan/recipe_edits.h"

#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"
#include <set>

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

/// The rules from `first` on get a form that takes the schemes of their layers, where those layers'
/// own does not. The recipe's form comes first.
void fitForms(Recipe& recipe, std::size_t first, const std::vector<Layer>& layers, bool hasData)
{
    const std::vector<LayerSchemes> schemes = schemesByLayer(recipe, layers, hasData);
    const LayerPatterns patterns(layers);
    for (Rule& rule : std::span(recipe.rules).subspan(first)) {
        for (const std::size_t i : patterns.match(rule.match)) {
            if (whyUnsupported(recipe.destination(), layers[i], schemes[i]))
                rule.form = inFormFor(recipe.destination(), schemes[i]).form;
        }
    }
}

} // namespace

Destination inFormFor(Destination destination, const LayerSchemes& schemes)
{
    // Weights alone are best stored, since DequantizeLinear would expand them on every run.
    for (const Form form : {destination.form, Form::Storage, Form::Qdq}) {
        const Destination other = LayerSchemes{.form = form}.within(destination);
        if (!whyNoForm(other.target, form)
            && !whyUnsupported(other, schemes.weights, schemes.activations))
            return other;
    }
    return destination;
}

Recipe applyToLayers(Recipe recipe, const std::vector<Layer>& layers,
                     const std::vector<std::size_t>& chosen, const LayerSchemes& schemes,
                     bool hasData)
{
    const std::vector<std::string> patterns = LayerPatterns(layers).describe(chosen);
    std::unordered_set<std::string> replaced = idsOf(layers, chosen);
    replaced.insert(patterns.begin(), patterns.end());
    std::unordered_map<std::string, std::optional<Form>> forms;
    std::erase_if(recipe.rules, [&](const Rule& rule) {
        if (rule.form)
            forms[rule.match] = rule.form;
        // A layer's form outlives its rule only in a new rule of the same name.
        return replaced.contains(rule.match)
            && (!rule.form || std::ranges::count(patterns, rule.match) > 0);
    });
    const std::size_t first = recipe.rules.size();
    for (const std::string& pattern : patterns) {
        Rule& rule = recipe.rules.emplace_back(ruleFor(pattern, schemes, hasData));
        rule.form = rule.form ? rule.form : forms[rule.match];
    }
    fitForms(recipe, first, layers, hasData);
    for (const auto& [value, scheme] : schemes.values) {
        const std::string pattern = patternOfValue(value);
        std::erase_if(recipe.rules, [&](const Rule& rule) { return rule.match == pattern; });
        recipe.rules.push_back({.match = pattern, .activations = scheme});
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

Recipe applyToQuantizer(Recipe recipe, const Model& model, const QuantizerId& id,
                        const Scheme& scheme, bool hasData)
{
    const std::vector<Layer>& layers = model.layers();
    if (id.kind == QuantizerKind::Weights || layers.at(id.layer).hiddenInput)
        return applyToRole(recipe, layers, id.layer, schemeRoleOf(id.kind), scheme, hasData);
    const std::string pattern = patternOfValue(tensorOf(model, id));
    std::erase_if(recipe.rules, [&](const Rule& rule) { return rule.match == pattern; });
    recipe.rules.push_back({.match = pattern, .activations = scheme});
    fitForms(recipe, recipe.rules.size() - 1, layers, hasData);
    return recipe;
}

Recipe setQuantized(const Recipe& recipe, const Model& model, const QuantizerId& id, bool quantized,
                    bool hasData)
{
    if (!quantized)
        return applyToQuantizer(recipe, model, id, {}, hasData);
    const LayerSchemes usual = defaultSchemes(recipe, hasData);
    if (id.kind == QuantizerKind::Weights)
        return applyToQuantizer(
            recipe, model, id, usual.weights.isNone() ? usualWeights(recipe.target) : usual.weights,
            hasData);
    // Taking back the rule that has switched it off leaves the recipe as it was.
    Recipe earlier = recipe;
    if (std::erase_if(earlier.rules,
                      [pattern = patternOfValue(tensorOf(model, id))](const Rule& rule) {
                          return rule.match == pattern && rule.activations == Scheme();
                      })
        > 0)
        return earlier;
    Scheme scheme = usual.activations;
    if (scheme.isNone() || (id.kind == QuantizerKind::Result && scheme.dynamic))
        scheme = usualActivations(LayerSchemes{.form = Form::Qdq}.within(recipe.destination()),
                                  Recipe().weights);
    if (!hasData && !scheme.dynamic)
        throw badInput("Quantizing ", inQuotes(tensorOf(model, id)), " needs calibration data.");
    return applyToQuantizer(recipe, model, id, scheme, hasData);
}

Recipe applyToAll(const Recipe& recipe, const std::vector<Layer>& layers,
                  const LayerSchemes& schemes, bool hasData)
{
    Recipe result{schemes.weights, schemes.activations};
    result.setDestination(inFormFor(recipe.destination(), schemes));
    result.recover = recipe.recover;
    for (const Rule& rule : recipe.rules) {
        if (rule.form
            && inFormFor(LayerSchemes{.form = rule.form}.within(result.destination()), schemes).form
                == rule.form)
            result.rules.push_back({.match = rule.match, .form = rule.form});
    }
    if (!hasData && !schemes.activations.dynamic)
        result.activations.reset();
    if (defaultSchemes(recipe, hasData).isFloat())
        return result;
    const std::vector<LayerSchemes> before = schemesByLayer(recipe, layers, hasData);
    std::vector<std::size_t> inFloat;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (before[i].isFloat() && layers[i].feeds.empty())
            inFloat.push_back(i);
    }
    for (const std::string& pattern : LayerPatterns(layers).describe(inFloat))
        result.rules.push_back(ruleFor(pattern));
    return result;
}

Recipe setQuantized(Recipe recipe, const std::vector<Layer>& layers,
                    const std::vector<std::size_t>& chosen, bool quantized, bool hasData)
{
    const LayerPatterns patterns(layers);
    const std::set<std::size_t> all(chosen.begin(), chosen.end());
    const auto leavesFloat = [](const Rule& rule) { return rule == ruleFor(rule.match); };
    std::erase_if(recipe.rules, [&](const Rule& rule) {
        return leavesFloat(rule) && std::ranges::includes(all, patterns.match(rule.match));
    });
    const std::vector<LayerSchemes> now = schemesByLayer(recipe, layers, hasData);

    Recipe earlier = recipe;
    std::erase_if(earlier.rules, leavesFloat);
    const std::vector<LayerSchemes> before = schemesByLayer(earlier, layers, hasData);
    LayerSchemes fallback = defaultSchemes(recipe, hasData);
    if (fallback.isFloat())
        fallback = defaultSchemes(
            profileOf(recipe.target).isForGguf ? plainRecipeFor(recipe.destination()) : Recipe(),
            hasData);

    std::vector<std::pair<LayerSchemes, std::vector<std::size_t>>> changes;
    for (const std::size_t layer : all) {
        if (now[layer].isFloat() != quantized)
            continue;
        LayerSchemes schemes;
        if (quantized)
            schemes = (before[layer].isFloat() ? fallback : before[layer]).inAnyForm();
        const auto same =
            std::ranges::find(changes, schemes, [](const auto& each) { return each.first; });
        (same == changes.end() ? changes.emplace_back(schemes, std::vector<std::size_t>()) : *same)
            .second.push_back(layer);
    }
    for (const auto& [schemes, changed] : changes) {
        for (const std::string& pattern : patterns.describe(quantized ? changed : chosen))
            recipe.rules.push_back(ruleFor(pattern, schemes, hasData));
    }
    return recipe;
}

Recipe keptInFloat32(Recipe recipe, const NodeType& node, bool keeps)
{
    std::erase_if(recipe.typeRules,
                  [&node](const TypeRule& rule) { return rule.match == node.id; });
    if (keeps || std::ranges::any_of(recipe.typeRules, [&node](const TypeRule& rule) {
            return matchesNode(rule.match, node.id, node.op);
        }))
        recipe.typeRules.push_back({node.id, keeps ? DType::Float32 : DType::Float16});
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
        else if (!only.empty() && !layers[i].feeds.empty()) // It comes first, so other rules win.
            recipe.rules.insert(recipe.rules.begin(),
                                {layers[i].id, recipe.weights, recipe.activations});
    }
    return recipe;
}

} // namespace quantscope
