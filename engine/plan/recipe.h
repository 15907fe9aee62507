#pragma once

#include "engine/model/layer.h"
#include "engine/plan/capabilities.h"
#include "engine/plan/recovery_steps.h"

#include <algorithm>

namespace quantscope {

/// What is asked for one layer. `activations` is about the values that the layer reads.
struct LayerSchemes {
    Scheme weights;
    Scheme activations;
    std::optional<Form> form; ///< Set where a rule gives the layer a form of its own.
    /// Schemes that rules give to single values: to the layer's results, or to one of two inputs.
    std::map<std::string, Scheme> values;

    /// `destination` with the layer's own form, if it has one.
    [[nodiscard]] Destination within(Destination destination) const
    {
        destination.form = form.value_or(destination.form);
        return destination;
    }

    /// The schemes alone, as a card has them.
    [[nodiscard]] LayerSchemes inAnyForm() const { return {weights, activations}; }

    [[nodiscard]] bool isFloat() const
    {
        return weights.isNone() && activations.isNone()
            && std::ranges::all_of(values, [](const auto& value) { return value.second.isNone(); });
    }

    /// With `none` for what the layer lacks.
    [[nodiscard]] LayerSchemes relevantTo(const Layer& layer) const
    {
        return {layer.weights.empty() ? Scheme() : weights,
                layer.activations.empty() ? Scheme() : activations, form, values};
    }

    bool operator==(const LayerSchemes&) const = default;
};

/// Overrides the schemes or the form of the layers that a pattern matches; see LayerPatterns.
/// With a pattern that names a value, `activations` is for that value alone.
struct Rule {
    std::string match;
    std::optional<Scheme> weights;
    std::optional<Scheme> activations;
    std::optional<Form> form;

    bool operator==(const Rule&) const = default;
};

/// What the user wants, and no results. The window and the command line both export from one.
struct Recipe {
    Scheme weights{.format = Format::Int8, .granularity = Granularity::Channel};
    /// Unset: `usualActivations()` where there is data, and none otherwise.
    std::optional<Scheme> activations;
    std::vector<Rule> rules; ///< The last match wins.
    TargetCpu targetCpu = TargetCpu::Any;
    Target target = defaultTarget;
    Form form = Form::Qdq;
    Convention convention = Convention::Onnx;
    std::optional<bool> constantBOnly; ///< See Destination.
    RecoverySteps recover;
    std::optional<DType> floatType; ///< These three are as in Destination.
    std::vector<TypeRule> typeRules;
    InputShapes shapes;

    [[nodiscard]] Destination destination() const
    {
        return {target, form, convention, targetCpu, constantBOnly, floatType, typeRules, shapes};
    }
    void setDestination(const Destination& destination);

    bool operator==(const Recipe&) const = default;
};

/// The names of the default target and form.
constexpr std::string_view targetName = "ort";
constexpr std::string_view formName = "qdq";

/// Returns a recipe that has chosen nothing but what the destination says, its form aside.
[[nodiscard]] Recipe plainRecipeFor(Destination destination);

/// Those of a recipe for that target that has not chosen any.
[[nodiscard]] Scheme usualWeights(Target target);

/// The recipe's schemes for a layer that no rule matches.
[[nodiscard]] LayerSchemes defaultSchemes(const Recipe& recipe, bool hasData);

/// The next wider format of the same kind: 8 bits for fewer, 16 for 8, and then `none`.
[[nodiscard]] Scheme widened(const Scheme& scheme, Role role);

/// Why `layer` cannot be exported with these schemes; nothing if it can.
[[nodiscard]] std::optional<Refusal> whyUnsupported(const Destination& destination,
                                                    const Layer& layer,
                                                    const LayerSchemes& schemes);

/// The schemes for each of `layers`. One that `feeds` a Sin, Cos or Log gets none, unless a rule
/// gives it a scheme. Throws if a rule matches none of them.
[[nodiscard]] std::vector<LayerSchemes> schemesByLayer(const Recipe& recipe,
                                                       const std::vector<Layer>& layers,
                                                       bool hasData);

} // namespace quantscope
