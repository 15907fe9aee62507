#include "engine/plan/plan.h"

#include "engine/base/parallel.h"
#include "engine/calibrate/calibrated_model.h"
#include "engine/plan/edges.h"
#include "engine/plan/explanations.h"
#include "engine/plan/result_quantizers.h"

#include <algorithm>

namespace quantscope {
namespace {

void listOutcomes(const Model& model, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        if (!planned.isQuantized()) {
            plan.skipped.push_back({layer.id, planned.whyFloat(layer)});
            continue;
        }
        plan.quantized.push_back(layer.id);
        for (const std::string& note : planned.notes)
            plan.notes.push_back({layer.id, note});
        if (!layer.weights.empty() && !planned.quantizesWeights())
            plan.skipped.push_back(
                {layer.weights.front().name,
                 concat("only the input of ", inQuotes(layer.id), " was chosen to be quantized")});
    }
    plan.skipped.insert(plan.skipped.end(), model.otherWeights().begin(),
                        model.otherWeights().end());
}

bool needsChannels(const LayerSchemes& schemes)
{
    return std::ranges::any_of(schemes.activations.stages(), [](const Scheme& stage) {
        return !stage.isNone() && stage.granularity != Granularity::Tensor && !stage.isPerToken();
    });
}

/// Names the layer, unless all layers have the same schemes.
void requireSupported(const Destination& destination, const Layer& layer,
                      const LayerSchemes& schemes, bool isUniform)
{
    const std::optional<Refusal> refusal = whyUnsupported(destination, layer, schemes);
    if (!refusal)
        return;
    if (isUniform)
        throw badInput(refusal->message);
    const bool isHalfFloat = refusal->role == Role::Activation && schemes.activations.isNone();
    throw badInput("The layer ", inQuotes(layer.id), ": ", refusal->message,
                   isHalfFloat ? " To leave the layer in float, set its weights to 'none' too."
                               : "");
}

} // namespace

std::optional<Scheme> Plan::ruleFor(const std::string& value) const
{
    for (const LayerPlan& layer : layers) {
        if (const auto found = layer.asked.values.find(value); found != layer.asked.values.end())
            return found->second;
    }
    return std::nullopt;
}

bool Plan::needsEmulation() const
{
    const auto isEmulated = [](const QuantizerGroup& group) {
        return quantscope::needsEmulation(group.params.scheme, Role::Activation);
    };
    return std::ranges::any_of(groups, isEmulated)
        || std::ranges::any_of(layers, [](const LayerPlan& layer) {
               return (layer.quantizesWeights()
                       && quantscope::needsEmulation(layer.asked.weights, Role::Weight, layer.form))
                   || (layer.quantizesInputs()
                       && quantscope::needsEmulation(layer.asked.activations, Role::Activation));
           });
}

bool Plan::hasFormThat(bool FormInfo::* trait) const
{
    return traitsOf(destination.form).*trait
        || std::ranges::any_of(
               layers, [trait](const LayerPlan& layer) { return traitsOf(layer.form).*trait; });
}

void requireSuited(const Model& model, const Destination& destination)
{
    const TargetProfile& target = profileOf(destination.target);
    if (target.isForGguf && !model.gguf())
        throw badInput("The target ", inQuotes(target.name),
                       " takes only a GGUF file. llama.cpp's convert_hf_to_gguf.py makes one.");
    if (!model.gguf())
        return;
    if (!target.isForGguf)
        throw badInput("A GGUF file can only be exported for the target ",
                       inQuotes(nameOf(usualTargetOf(model))), '.');
    if (destination.isFloat16() || !destination.shapes.empty())
        throw badInput("A GGUF file has no float type or shapes to choose. For weights in float16, "
                       "give them the type 'f16'.");
    if (model.mayHoldCodes())
        throw badInput(shown(model.path()),
                       " is quantized already, and a second rounding would add to the first. Start "
                       "from the float file, or give --requantize.");
}

bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes, bool hasData,
                      const Destination& destination)
{
    requireSuited(model, destination);
    if (const std::optional<std::string> reason = whyNoForm(destination.target, destination.form))
        throw badInput(*reason);
    const bool isUniform =
        std::ranges::adjacent_find(schemes, std::not_equal_to()) == schemes.end();
    bool needed = false;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        const Layer& layer = model.layers()[i];
        requireSupported(destination, layer, schemes[i], isUniform);
        for (const auto& [value, own] : schemes[i].values) {
            if (!own.isNone() && !own.dynamic && !hasData)
                throw badInput("Quantizing ", inQuotes(value), " needs calibration data.");
            needed = needed || (!own.isNone() && hasData);
        }
        const Scheme& scheme = schemes[i].activations;
        if (scheme.isNone() || (layer.activations.empty() && !(layer.isNested && hasData)))
            continue;
        // The results of QLinear operators are measured, whatever their inputs' ranges are.
        const Form form = schemes[i].within(destination).form;
        const bool isMeasured = !needsNoCalibration(scheme)
            || (!scheme.dynamic && (hasData || traitsOf(form).readsCodes));
        if (isMeasured && !hasData)
            throw badInput("Quantizing activations as ",
                           inQuotes(toString(scheme, Role::Activation)),
                           " needs calibration data. Give data, or set the activations to ",
                           traitsOf(form).readsCodes ? "'uint8:dynamic'." : "'none'.");
        needed = needed || isMeasured;
    }
    return needed;
}

Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
              const Destination& destination, const Calibration* calibration,
              const Backend& backend, const Job& job, const Overrides& overrides)
{
    const bool calibrated = needsCalibration(model, schemes, calibration != nullptr, destination);
    if (calibrated && calibration != nullptr && calibration->isDigest
        && std::ranges::any_of(schemes, needsChannels))
        throw badInput("Activations per channel or block need the data, of which the project has "
                       "kept only histograms. Choose the data again.");
    job.report("Choosing ranges");
    Plan plan{.layers = std::vector<LayerPlan>(schemes.size()), .destination = destination};
    parallelFor(schemes.size(), [&](std::size_t i) {
        job.throwIfCancelled();
        plan.layers[i] = planLayer(model, model.layers()[i], schemes[i], calibration, backend,
                                   destination, overrides.empty() ? nullptr : overrides[i]);
    });
    const Calibration none;
    const PassInput input{model, calibrated && calibration != nullptr ? *calibration : none,
                          backend};
    quantizeRuledResults(input, plan);
    for (const Pass& pass : profileOf(destination.target).placements)
        pass.run(input, plan);
    wireEdges(input, plan);
    listOutcomes(model, plan);
    addWarnings(input, plan);
    return plan;
}

Plan makePlan(const CalibratedModel& subject, const std::vector<LayerSchemes>& schemes,
              const Destination& destination, const Backend& backend, const Job& job,
              const Overrides& overrides)
{
    const Model& model = *subject.model();
    const bool calibrated = needsCalibration(model, schemes, subject.hasData(), destination);
    return makePlan(model, schemes, destination,
                    calibrated ? subject.calibration(backend, job) : nullptr, backend, job,
                    overrides);
}

std::vector<LayerSchemes> askedOf(const Plan& plan)
{
    std::vector<LayerSchemes> schemes(plan.layers.size());
    std::ranges::transform(plan.layers, schemes.begin(), &LayerPlan::asked);
    return schemes;
}

Execution executionOf(const Plan& plan, Provider provider)
{
    const Execution usual = profileOf(plan.destination.target).execution;
    if (plan.needsEmulation())
        return Execution::Emulated;
    if (provider == Provider::Plugin
        || (provider == Provider::Cuda && usual == Execution::Deployed))
        return Execution::Deployed;
    return plan.floatTypes ? Execution::Rounded : usual;
}

} // namespace quantscope
