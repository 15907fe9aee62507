#pragma once

#include "engine/analysis/tensor_analysis.h"
#include "engine/plan/layer_plan.h"

namespace quantscope {

/// The tensors of a layer that can be inspected. Only a product of two activations has a second
/// input; a recurrent layer has a second weight, for its state.
enum class Part { Weight, Input, SecondInput, Output, SecondWeight };

[[nodiscard]] constexpr bool isWeight(Part part)
{
    return part == Part::Weight || part == Part::SecondWeight;
}

/// One tensor under one scheme, or the reason that there is nothing to show.
struct PartAnalysis {
    std::string name; ///< Empty where the layer has no such tensor.
    std::optional<TensorAnalysis> analysis;
    /// A sentence, where there is no analysis, or where the plan leaves in float what was asked
    /// for.
    std::string absence;
    bool needsData = false; ///< Whether data is all that is missing.
    bool holdsNonFinite = false;
};

/// What one pair of schemes does to one layer.
struct LayerAnalysis {
    LayerSchemes schemes; ///< As they were asked for.
    std::array<PartAnalysis, 5> parts;
    LayerSchemes applied; ///< What the plan makes of them; see `LayerPlan::applied()`.
    std::string whyFloat; ///< A clause, where the plan quantizes nothing of the layer.

    /// Of the worse weight; of the input where the weight stays float or there is none.
    [[nodiscard]] Sqnr sqnr() const;

    [[nodiscard]] const PartAnalysis& operator[](Part part) const
    {
        return parts.at(static_cast<std::size_t>(part));
    }
    [[nodiscard]] PartAnalysis& operator[](Part part)
    {
        return parts.at(static_cast<std::size_t>(part));
    }
};

/// Weights and inputs are quantized as `planLayer()` has them exported, overflow guard included.
/// `calibration` may be null. Throws if the weight cannot be quantized so.
[[nodiscard]] LayerAnalysis analyzeLayer(
    const Model& model, const Layer& layer, const LayerSchemes& schemes,
    const Calibration* calibration, const Scope& scope, const Backend& backend, const Job& job = {},
    const Destination& destination = {},
    const std::shared_ptr<const LayerOverride>& recovered = {});

} // namespace quantscope
