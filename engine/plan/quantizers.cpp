#include "engine/plan/quantizers.h"

#include <algorithm>

namespace quantscope {

std::string_view nameOf(QuantizerKind kind)
{
    constexpr std::array names{"weights", "input", "result"};
    return names.at(static_cast<std::size_t>(kind));
}

std::vector<QuantizerId> quantizersOf(const Model& model, std::size_t layer)
{
    const Layer& found = model.layers().at(layer);
    std::vector<QuantizerId> ids;
    for (const auto& [kind, count] : {std::pair(QuantizerKind::Weights, found.weights.size()),
                                      {QuantizerKind::Input, found.allInputs().size()},
                                      {QuantizerKind::Result, found.results.size()}}) {
        for (std::size_t i = 0; i < count; ++i)
            ids.push_back({layer, kind, i});
    }
    return ids;
}

std::string tensorOf(const Model& model, const QuantizerId& id)
{
    const Layer& layer = model.layers().at(id.layer);
    if (id.kind == QuantizerKind::Weights)
        return layer.weights.at(id.index).name;
    const std::vector<LayerActivation> values =
        id.kind == QuantizerKind::Input ? layer.allInputs() : layer.results;
    return id.index < values.size() ? values[id.index].name : std::string();
}

std::string labelOf(const Model& model, const QuantizerId& id)
{
    if (id.index == 0)
        return std::string(nameOf(id.kind));
    if (id.kind != QuantizerKind::Result)
        return concat("second ", nameOf(id.kind));
    const std::optional<std::size_t> node = model.index().producer(tensorOf(model, id));
    return node ? "result of " + model.graph().nodes[*node].op : "shortcut";
}

const ActivationParams* paramsOf(const Model& model, const Plan& plan, const QuantizerId& id)
{
    if (id.kind == QuantizerKind::Input) {
        const LayerPlan& layer = plan.layers.at(id.layer);
        const std::optional<ActivationParams>& params =
            id.index < layer.inputs.size() ? layer.inputs[id.index] : layer.hiddenInput;
        return params ? &*params : nullptr;
    }
    const std::string value = tensorOf(model, id);
    if (const auto coded = plan.coded.find(value); coded != plan.coded.end())
        return &coded->second;
    for (const auto& [sum, term] : plan.residuals) {
        const std::optional<std::size_t> add = model.index().producer(sum);
        if (add && model.graph().nodes[*add].input(term.input) == value)
            return &term.params;
    }
    return nullptr;
}

Scheme schemeOf(const Model& model, const Plan& plan, const QuantizerId& id)
{
    if (id.kind == QuantizerKind::Weights) {
        const LayerPlan& layer = plan.layers.at(id.layer);
        return layer.weights.at(id.index) ? layer.asked.weights : Scheme();
    }
    const ActivationParams* params = paramsOf(model, plan, id);
    return params != nullptr ? params->scheme : Scheme();
}

} // namespace quantscope
