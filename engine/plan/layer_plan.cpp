#include "engine/plan/layer_plan.h"

#include "engine/gguf/blocks.h"
#include "engine/plan/integer_bias.h"
#include "engine/plan/layer_forms.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr auto isSet = [](const auto& optional) { return optional.has_value(); };

void planWeights(const Layer& layer, Convention convention, const Importance& importance,
                 LayerPlan& plan)
{
    plan.weights.resize(layer.weights.size());
    if (plan.asked.weights.isNone())
        return;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        const LayerWeight& weight = layer.weights[i];
        Quantizer quantizer = about("The weight " + inQuotes(weight.name), [&] {
            for (const Scheme& later : plan.asked.weights.laterStages)
                static_cast<void>(groupingFor(later, weight.values.shape(), weight.axes));
            return Quantizer::fit(plan.asked.weights, Role::Weight, weight.values.shape(),
                                  weight.axes, convention);
        });
        const Grouping& grouping = quantizer.grouping;
        if (heedsImportance(quantizer.scheme.format))
            quantizer.importance = importance;
        if (grouping.isBlocked() && !quantizer.scheme.isGgml()
            && quantizer.storedBits() >= 8.0 * static_cast<double>(weight.values.byteSize())) {
            plan.notes.push_back(
                concat("its blocks hold ",
                       countOf(std::min(grouping.length, grouping.blockSize), "weight"),
                       " each, so with their scales they take more room than float"));
        }
        plan.weights[i] = quantizer;
    }
}

/// How the note on an input that stays float begins.
std::string floatInputNote(const std::string& name)
{
    return concat("its input ", inQuotes(name), " stays float: ");
}

/// Only the forms with integer kernels gain from quantizing an input that cannot be observed.
void planHiddenInput(const Layer& layer, const Destination& destination, const Backend& backend,
                     LayerPlan& plan)
{
    Scheme scheme = plan.asked.activations;
    const bool isTaken = !traitsOf(destination.form).marksOperands && scheme.dynamic
        && !whyUnsupported(destination, plan.asked.weights, scheme);
    // ConvInteger would be slower than the float kernel on stored weights.
    if (layer.hiddenInput && isTaken && layer.dtype == DType::Float32
        && kindOf(layer) != LayerKind::Convolution) {
        // A recurrent kernel has no scale per token.
        if (kindOf(layer) == LayerKind::Recurrent)
            scheme = parseScheme("dynamic", Role::Activation);
        plan.hiddenInput = chooseActivationParams(ActivationSummary(layer.hiddenInput->channelAxis),
                                                  scheme, backend);
    } else if (layer.isNested && kindOf(layer) != LayerKind::Lookup) {
        plan.notes.emplace_back(
            "its input stays float: values inside a subgraph cannot be observed");
    }
}

void planInputs(const Layer& layer, const Destination& destination, const Calibration* calibration,
                const Backend& backend, LayerPlan& plan)
{
    plan.inputs.resize(layer.activations.size());
    const auto canBeRounded = [calibration](const Scheme& scheme) {
        return !scheme.isNone() && (needsNoCalibration(scheme) || calibration != nullptr)
            && (scheme.granularity != Granularity::Block || scheme.dynamic);
    };
    if (canBeRounded(plan.asked.activations))
        planHiddenInput(layer, destination, backend, plan);
    const TargetProfile& profile = profileOf(destination.target);
    for (std::size_t i = 0; i < layer.activations.size(); ++i) {
        const std::string& name = layer.activations[i].name;
        const auto own = plan.asked.values.find(name);
        const Scheme& scheme =
            own != plan.asked.values.end() ? own->second : plan.asked.activations;
        if (!canBeRounded(scheme))
            continue;
        const bool isMeasured = !needsNoCalibration(scheme);
        const ActivationSummary unseen(layer.activations[i].channelAxis);
        const ActivationSummary* summary = isMeasured ? calibration->find(name) : &unseen;
        std::optional<std::string> obstacle =
            profile.whyFloatInputs != nullptr ? profile.whyFloatInputs(layer) : std::nullopt;
        if (!obstacle && layer.dtype != DType::Float32 && !traitsOf(destination.form).marksOperands)
            obstacle = concat("only the form 'qdq' rounds ", nameOf(layer.dtype), " activations");
        if (!obstacle && isMeasured)
            obstacle = whyNotQuantizable(summary, scheme);
        if (obstacle)
            plan.notes.push_back(floatInputNote(name) + *obstacle);
        else
            plan.inputs[i] = chooseActivationParams(*summary, scheme, backend);
    }
}

/// Why the destination leaves this layer in float, though it takes its schemes.
std::optional<std::string> whyLeftOut(const Layer& layer, const LayerPlan& plan,
                                      const Destination& destination)
{
    const bool constantBOnly = destination.constantBOnly.value_or(
        traitsOf(destination.form).readsCodes && plan.asked.activations.dynamic);
    if (constantBOnly && kindOf(layer) == LayerKind::MatMul
        && std::ranges::count(layer.weights, 1, &LayerWeight::input) == 0)
        return "only MatMuls whose second input is constant were to be quantized";
    const TargetProfile& profile = profileOf(destination.target);
    return profile.whyFloatLayer != nullptr ? profile.whyFloatLayer(layer, plan) : std::nullopt;
}

} // namespace

LayerSchemes LayerPlan::applied() const
{
    LayerSchemes schemes{quantizesWeights() ? asked.weights : Scheme(),
                         hiddenInput ? hiddenInput->scheme : Scheme(), asked.form};
    for (const std::optional<ActivationParams>& input : inputs) {
        if (input)
            schemes.activations = input->scheme;
    }
    return schemes;
}

bool LayerPlan::quantizesWeights() const
{
    return std::ranges::any_of(weights, isSet);
}

bool LayerPlan::quantizesInputs() const
{
    return hiddenInput || std::ranges::any_of(inputs, isSet);
}

const QuantizedTensor* LayerPlan::fittedCodes(std::size_t weight) const
{
    if (weight != 0 || !recovered)
        return nullptr;
    const std::optional<QuantizedTensor>& codes = recovered->weight;
    return codes ? &*codes : nullptr;
}

std::string LayerPlan::whyFloat(const Layer& layer) const
{
    if (!notes.empty() && (!layer.isNested || !asked.weights.isNone()))
        return notes.front();
    if (asked.isFloat() && !layer.feeds.empty())
        return concat("it feeds a ", layer.feeds,
                      ", which magnifies rounding errors, so only a rule quantizes it");
    if (asked.isFloat())
        return "it was chosen to stay float";
    if (layer.weights.empty())
        return "it has no weights, and its activations were not to be quantized";
    return "its weights were chosen to stay float, and it reads no activations";
}

std::string LayerPlan::whyFloatInput(const std::string& name) const
{
    if (asked.activations.isNone()
        || (asked.values.contains(name) && asked.values.at(name).isNone()))
        return "it was chosen to stay float";
    const std::string start = floatInputNote(name);
    for (const std::string& note : notes) {
        if (note.starts_with(start))
            return note.substr(start.size());
    }
    return notes.empty() ? "its scales cannot be fixed in advance" : notes.front();
}

LayerPlan planLayer(const Model& model, const Layer& layer, const LayerSchemes& schemes,
                    const Calibration* calibration, const Backend& backend,
                    const Destination& destination,
                    const std::shared_ptr<const LayerOverride>& recovered)
{
    LayerPlan plan{.asked = schemes};
    const Destination own = schemes.within(destination);
    if (const auto weightsFor = profileOf(own.target).weightsFor)
        plan.asked.weights = weightsFor(layer, schemes.weights);
    if (const std::string taken = toString(plan.asked.weights, Role::Weight);
        taken != toString(schemes.weights, Role::Weight))
        plan.notes.push_back(concat("the target takes its weights as ", inQuotes(taken)));
    if (recovered && recovered->scheme == plan.asked.weights)
        plan.recovered = recovered;
    planWeights(layer, own.convention, recovered ? recovered->importance : nullptr, plan);
    planInputs(layer, own, calibration, backend, plan);
    if (const std::optional<std::string> reason =
            plan.isQuantized() ? whyLeftOut(layer, plan, own) : std::nullopt) {
        return {.asked = schemes,
                .weights = decltype(plan.weights)(layer.weights.size()),
                .inputs = decltype(plan.inputs)(layer.activations.size()),
                .notes = {*reason}};
    }
    planLayerForm(model, layer, own, plan);
    return plan;
}

} // namespace quantscope
