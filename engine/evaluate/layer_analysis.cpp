#include "engine/evaluate/layer_analysis.h"

namespace quantscope {
namespace {

PartAnalysis analyzeValue(const std::string& name, const Scheme& scheme,
                          const Calibration* calibration, Detail detail, const Backend& backend)
{
    if (calibration == nullptr)
        return {name, std::nullopt, "Activations are measured by running the model on data.", true};
    const ActivationSummary* summary = calibration->find(name);
    if (const std::optional<std::string> obstacle = whyNotQuantizable(summary, scheme))
        return {name, std::nullopt, concat("This activation stays float: ", *obstacle, '.'), false,
                summary != nullptr && summary->values().nonFiniteCount() > 0};
    return {name, analyzeActivation(*summary, scheme, detail, backend), {}};
}

} // namespace

Sqnr LayerAnalysis::sqnr() const
{
    for (const Part part : {Part::Weight, Part::Input}) {
        if (const std::optional<TensorAnalysis>& analysis = (*this)[part].analysis;
            analysis && !analysis->scheme.isNone())
            return analysis->stats.sqnr();
    }
    return {};
}

LayerAnalysis analyzeLayer(const Model& model, const Layer& layer, const LayerSchemes& schemes,
                           const Calibration* calibration, Detail detail, const Backend& backend,
                           const Job& job)
{
    LayerAnalysis result{.schemes = schemes};
    result[Part::Weight].absence = "This layer multiplies two activations, and has no weights.";
    result[Part::Input].absence = "This layer reads no float activation.";
    result[Part::SecondInput].absence = "Only a product of two activations has a second input.";

    if (!layer.weights.empty()) {
        const LayerWeight& weight = layer.weights.front();
        const LayerPlan plan = planLayer(model, layer, schemes, calibration, backend);
        const auto analyze = [&] {
            return analyzeWeight(weight.values, weight.axes, plan.weights.front(), detail, backend,
                                 job);
        };
        result[Part::Weight] = {
            weight.name, about("The weight " + inQuotes(weight.name), analyze), {}};
    }
    for (std::size_t i = 0; i < layer.activations.size(); ++i)
        result[i == 0 ? Part::Input : Part::SecondInput] = analyzeValue(
            layer.activations[i].name, schemes.activations, calibration, detail, backend);
    result[Part::Output] =
        analyzeValue(layer.output, schemes.activations, calibration, detail, backend);
    return result;
}

} // namespace quantscope
