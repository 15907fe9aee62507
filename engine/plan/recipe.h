#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// What is asked for one layer. `activations` is about the values that the layer reads.
struct LayerSchemes {
    Scheme weights;
    Scheme activations;

    [[nodiscard]] bool isFloat() const { return weights.isNone() && activations.isNone(); }

    /// With `none` for what the layer lacks.
    [[nodiscard]] LayerSchemes relevantTo(const Layer& layer) const
    {
        return {layer.weights.empty() ? Scheme() : weights,
                layer.activations.empty() ? Scheme() : activations};
    }

    bool operator==(const LayerSchemes&) const = default;
};

/// Overrides one or both schemes for the layers that a pattern matches; see LayerPatterns.
struct Rule {
    std::string match;
    std::optional<Scheme> weights;
    std::optional<Scheme> activations;

    bool operator==(const Rule&) const = default;
};

/// The CPUs that the export must be right on; see saturation.h.
enum class TargetCpu { This, Any, Vnni };

/// "this", "any" or "vnni".
[[nodiscard]] TargetCpu parseTargetCpu(std::string_view name);
[[nodiscard]] std::string_view nameOf(TargetCpu cpu);

/// What the user wants, and no results. The window and the command line both export from one.
struct Recipe {
    Scheme weights{.format = Format::Int8, .granularity = Granularity::Channel};
    /// Unset: `usualActivations()` where there is data, and none otherwise.
    std::optional<Scheme> activations;
    std::vector<Rule> rules; ///< The last match wins.
    TargetCpu targetCpu = TargetCpu::This;

    bool operator==(const Recipe&) const = default;
};

/// The runtime that exports are made for, and the operators that they are written with.
constexpr std::string_view targetName = "ort";
constexpr std::string_view formName = "qdq";

/// Each throws unless it is given the name above.
void requireKnownTarget(std::string_view name);
void requireKnownForm(std::string_view name);

/// uint8 per tensor, which ONNX Runtime has the most integer kernels for.
[[nodiscard]] Scheme usualActivations();

/// The recipe's schemes for a layer that no rule matches.
[[nodiscard]] LayerSchemes defaultSchemes(const Recipe& recipe, bool hasData);

/// The schemes for each of `layers`. Throws if a rule matches none of them.
[[nodiscard]] std::vector<LayerSchemes> schemesByLayer(const Recipe& recipe,
                                                       const std::vector<Layer>& layers,
                                                       bool hasData);

} // namespace quantscope
