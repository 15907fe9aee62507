#pragma once

#include "engine/evaluate/tensor_analysis.h"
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
    std::string absence;    ///< A sentence, where there is no analysis.
    bool needsData = false; ///< Whether data is all that is missing.
    bool holdsNonFinite = false;
};

/// What one pair of schemes does to one layer.
struct LayerAnalysis {
    LayerSchemes schemes;
    std::array<PartAnalysis, 5> parts;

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

/// The weight is quantized as `planLayer()` would have it exported, overflow guard included.
/// `calibration` may be null. Throws if the weight cannot be quantized so.
[[nodiscard]] LayerAnalysis analyzeLayer(
    const Model& model, const Layer& layer, const LayerSchemes& schemes,
    const Calibration* calibration, const Scope& scope, const Backend& backend, const Job& job = {},
    const Destination& destination = {},
    const std::shared_ptr<const LayerOverride>& recovered = {});

} // namespace quantscope
