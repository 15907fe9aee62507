#include "engine/analysis/layer_analysis.h"
#include "engine/gguf/blocks.h"

#include <algorithm>

namespace quantscope {
namespace {

PartAnalysis analyzeValue(const std::string& name, const Scheme& scheme,
                          const Calibration* calibration, const Scope& scope,
                          const Backend& backend)
{
    if (calibration == nullptr)
        return {name, std::nullopt, "Activations are measured by running the model on data.", true};
    const ActivationSummary* summary = calibration->find(name);
    if (const std::optional<std::string> obstacle = whyNotQuantizable(summary, scheme))
        return {name, std::nullopt, concat("This activation stays float: ", *obstacle, '.'), false,
                summary != nullptr && summary->values().nonFiniteCount() > 0};
    return {name, analyzeActivation(*summary, scheme, scope, backend), {}};
}

PartAnalysis analyzeInput(const Layer& layer, const LayerPlan& plan, std::size_t index,
                          const Calibration* calibration, const Scope& scope,
                          const Backend& backend)
{
    const std::string& name = layer.activations[index].name;
    const std::optional<ActivationParams>& planned = plan.inputs[index];
    const Scheme& asked = plan.asked.activations;
    // No export has fixed scales for blocks of activations, but they can be inspected.
    const bool isForInspection = asked.granularity == Granularity::Block && !asked.dynamic;
    if (planned || asked.isNone() || isForInspection)
        return analyzeValue(name, planned ? planned->scheme : asked, calibration, scope, backend);
    PartAnalysis part = analyzeValue(name, {}, calibration, scope, backend);
    if (part.analysis)
        part.absence = concat("This activation stays float: ", plan.whyFloatInput(name), '.');
    return part;
}

PartAnalysis analyzeOwnWeight(const LayerWeight& weight, const LayerPlan& plan, std::size_t index,
                              const Scope& scope, const Backend& backend, const Job& job)
{
    const Scheme& scheme = plan.asked.weights;
    if (const auto reason = scheme.isGgml()
            ? whyNotInBlocks(scheme.format, weight.values.shape(), weight.axes)
            : std::nullopt)
        return {weight.name, std::nullopt,
                concat("This weight cannot have that type: ", *reason, '.')};
    const auto analyze = [&] {
        return analyzeWeight(weight.values, weight.axes, plan.weights[index],
                             index == 0 ? scope : scope.detail, backend, job,
                             plan.fittedCodes(index));
    };
    return {weight.name, about("The weight " + inQuotes(weight.name), analyze)};
}

} // namespace

Sqnr LayerAnalysis::sqnr() const
{
    const auto sqnrOf = [this](Part part) {
        const std::optional<TensorAnalysis>& analysis = (*this)[part].analysis;
        return analysis ? analysis->stats.sqnr() : Sqnr();
    };
    if (const std::optional<TensorAnalysis>& weight = (*this)[Part::Weight].analysis;
        !weight || weight->scheme.isNone())
        return sqnrOf(Part::Input);
    return std::ranges::min(sqnrOf(Part::Weight), sqnrOf(Part::SecondWeight), {}, &Sqnr::rank);
}

LayerAnalysis analyzeLayer(const Model& model, const Layer& layer, const LayerSchemes& schemes,
                           const Calibration* calibration, const Scope& scope,
                           const Backend& backend, const Job& job, const Destination& destination,
                           const std::shared_ptr<const LayerOverride>& recovered)
{
    LayerAnalysis result{.schemes = schemes};
    result[Part::Weight].absence = "This layer multiplies two activations, and has no weights.";
    result[Part::Input].absence = "Only the weights of this kind of layer are quantized.";
    result[Part::SecondInput].absence = "Only a product of two activations has a second input.";

    result[Part::SecondWeight].absence = "This layer has no second weight.";

    const LayerPlan plan =
        planLayer(model, layer, schemes, calibration, backend, destination, recovered);
    result.applied = plan.applied();
    if (!plan.isQuantized())
        result.whyFloat = plan.whyFloat(layer);
    const bool isDropped = !schemes.weights.isNone() && !plan.quantizesWeights();
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        PartAnalysis& part = result[i == 0 ? Part::Weight : Part::SecondWeight];
        part = analyzeOwnWeight(layer.weights[i], plan, i, scope, backend, job);
        if (isDropped && part.analysis)
            part.absence = concat("This weight stays float: ", result.whyFloat, '.');
    }
    if (model.gguf()) {
        result[Part::Input].absence = result[Part::Output].absence =
            "A GGUF file holds only weights. llama.cpp rounds the activations by itself.";
        return result;
    }
    if (plan.hiddenInput)
        result[Part::Input].absence = "Its kernel quantizes the input and the state on each step.";
    if (layer.isNested) {
        result[Part::Input].absence =
            concat("This layer lies in a subgraph, whose values cannot be observed. ",
                   plan.hiddenInput ? "Its input is quantized dynamically." : "They stay float.");
        result[Part::Output] = {layer.output, std::nullopt, result[Part::Input].absence};
        return result;
    }
    for (std::size_t i = 0; i < layer.activations.size(); ++i)
        result[i == 0 ? Part::Input : Part::SecondInput] =
            analyzeInput(layer, plan, i, calibration, i == 0 ? scope : scope.detail, backend);
    if (layer.hasResult(scope.activation))
        result[Part::Input] =
            analyzeValue(scope.activation, schemes.activations, calibration, scope, backend);
    else if (layer.activations.size() > 1 && layer.activations[1].name == scope.activation)
        result[Part::Input] = analyzeInput(layer, plan, 1, calibration, scope, backend);
    result[Part::Output] =
        analyzeValue(layer.output, schemes.activations, calibration, scope.detail, backend);
    return result;
}

} // namespace quantscope
