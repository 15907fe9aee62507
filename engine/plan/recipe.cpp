#include "engine/plan/recipe.h"

#include "engine/base/text.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"

namespace quantscope {
namespace {

/// A layer that a rule moves to another form keeps its activations if that form takes them.
Scheme activationsInForm(const Destination& destination, const LayerSchemes& schemes, bool hasData)
{
    if (whyNoForm(destination.target, destination.form)
        || !whyUnsupported(destination, schemes.weights, schemes.activations))
        return schemes.activations;
    return hasData ? usualActivations(destination, schemes.weights) : Scheme();
}

/// Returns what is left of a rule for the layer as a whole, once the value that it names has its
/// scheme. A layer's only input is set as its activations.
Rule takeValue(Rule rule, const Layer& layer, LayerSchemes& schemes)
{
    const std::optional<std::string> value = valueNamedBy(rule.match);
    if (!value || !(layer.reads(*value) || layer.hasResult(*value))) {
        if (rule.activations)
            schemes.values.clear();
        return rule;
    }
    const bool isOneOfTwo = layer.reads(*value) && layer.activations.size() > 1;
    if (rule.activations && (isOneOfTwo || layer.hasResult(*value)))
        schemes.values[*value] = *rule.activations;
    if (!layer.reads(*value))
        return {};
    if (isOneOfTwo && rule.activations)
        return {.activations = schemes.activations, .form = Form::Qdq};
    return rule;
}

} // namespace

void Recipe::setDestination(const Destination& destination)
{
    target = destination.target;
    form = destination.form;
    convention = destination.convention;
    targetCpu = destination.cpu;
    constantBOnly = destination.constantBOnly;
    floatType = destination.floatType;
    typeRules = destination.typeRules;
    shapes = destination.shapes;
}

Recipe plainRecipeFor(Destination destination)
{
    Recipe recipe{usualWeights(destination.target)};
    destination.form = recipe.form;
    recipe.setDestination(destination);
    return recipe;
}

Scheme usualWeights(Target target)
{
    return profileOf(target).usualWeights;
}

LayerSchemes defaultSchemes(const Recipe& recipe, bool hasData)
{
    return {recipe.weights,
            recipe.activations.value_or(
                hasData ? usualActivations(recipe.destination(), recipe.weights) : Scheme())};
}

Scheme widened(const Scheme& scheme, Role role)
{
    const FormatInfo& info = infoOf(scheme.format);
    if (info.isGgml())
        return info.bits < 8 ? schemeOf(Format::Q80) : Scheme();
    if (info.bits > 8)
        return {};
    return withPart(scheme, concat(info.isSigned ? "int" : "uint", info.bits < 8 ? 8 : 16), role);
}

std::optional<Refusal> whyUnsupported(const Destination& destination, const Layer& layer,
                                      const LayerSchemes& schemes)
{
    const Destination own = schemes.within(destination);
    if (const std::optional<std::string> reason = whyNoForm(own.target, own.form))
        return Refusal{Role::Weight, schemes.weights, *reason};
    for (const auto& [value, scheme] : schemes.values) {
        if (auto refusal =
                whyUnsupported(LayerSchemes{.form = Form::Qdq}.within(own), Scheme(), scheme);
            refusal && !scheme.isNone())
            return refusal;
    }
    return whyUnsupported(own, schemes.relevantTo(layer).weights,
                          layer.activations.empty() ? std::nullopt
                                                    : std::optional(schemes.activations));
}

std::vector<LayerSchemes> schemesByLayer(const Recipe& recipe, const std::vector<Layer>& layers,
                                         bool hasData)
{
    std::vector<LayerSchemes> schemes(layers.size(), defaultSchemes(recipe, hasData));
    std::vector<bool> followsWeights(layers.size(), hasData && !recipe.activations);
    std::vector<bool> isAskedFor(layers.size());
    const LayerPatterns patterns(layers);
    for (const Rule& written : recipe.rules) {
        for (const std::size_t layer : patterns.match(written.match)) {
            LayerSchemes& chosen = schemes[layer];
            const Rule rule = takeValue(written, layers[layer], chosen);
            chosen = {rule.weights.value_or(chosen.weights),
                      rule.activations.value_or(chosen.activations),
                      rule.form ? rule.form : chosen.form, chosen.values};
            isAskedFor[layer] = isAskedFor[layer] || !rule.weights.value_or(Scheme()).isNone()
                || !rule.activations.value_or(Scheme()).isNone();
            const Destination destination = chosen.within(recipe.destination());
            followsWeights[layer] = followsWeights[layer] && !rule.activations;
            if (followsWeights[layer])
                chosen.activations = usualActivations(destination, chosen.weights);
            else if (rule.form && !rule.activations)
                chosen.activations = activationsInForm(destination, chosen, hasData);
        }
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (!layers[i].feeds.empty() && !isAskedFor[i])
            schemes[i] = {.form = schemes[i].form, .values = schemes[i].values};
    }
    return schemes;
}

} // namespace quantscope
