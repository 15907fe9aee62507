#include "engine/plan/plan.h"

#include "engine/base/parallel.h"
#include "engine/plan/explanations.h"
#include "engine/plan/saturation.h"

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

void planSaturation(const Model& model, const Calibration& calibration, TargetCpu cpu, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        if (mightSaturate(model, layer, plan.layers[i], calibration))
            plan.layers[i].saturation =
                guardsAgainstSaturation(cpu) ? Saturation::Guarded : Saturation::Possible;
    }
}

/// Why the destination leaves this layer in float, though it takes its schemes.
std::optional<std::string> whyLeftOut(const Layer& layer, const LayerPlan& plan,
                                      const Destination& destination)
{
    const bool constantBOnly = destination.constantBOnly.value_or(
        destination.form == Form::QOperator && plan.asked.activations.dynamic);
    if (constantBOnly && layer.op == "MatMul"
        && std::ranges::count(layer.weights, 1, &LayerWeight::input) == 0)
        return "only MatMuls whose second input is constant were to be quantized";
    return destination.target == Target::TensorRt ? whyTensorRtRefuses(layer, plan) : std::nullopt;
}

void leaveOutWhatCannotRun(const Model& model, Plan& plan)
{
    std::string firstObstacle;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        LayerPlan& planned = plan.layers[i];
        const std::optional<std::string> reason =
            planned.isQuantized() ? whyLeftOut(layer, planned, plan.destination) : std::nullopt;
        if (!reason)
            continue;
        if (firstObstacle.empty() && plan.destination.target == Target::TensorRt
            && whyTensorRtRefuses(layer, planned))
            firstObstacle = concat(inQuotes(layer.id), ", ", *reason);
        planned = {.asked = planned.asked,
                   .weights = decltype(planned.weights)(layer.weights.size()),
                   .inputs = decltype(planned.inputs)(layer.activations.size()),
                   .notes = {*reason}};
    }
    if (!firstObstacle.empty() && std::ranges::none_of(plan.layers, &LayerPlan::quantizesWeights))
        throw badInput("No layer can take these blocks. For ", firstObstacle,
                       ". The nearest scheme that works is 'int8:channel'.");
}

/// A QLinear operator's result needs a scale, which a value that is not finite does not have.
void requireResultScales(const Model& model, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        LayerPlan& planned = plan.layers[i];
        if (planned.form != Form::QOperator || planned.asked.activations.dynamic
            || (layer.op != "Conv" && layer.op != "MatMul") || plan.coded.contains(layer.result))
            continue;
        planned.form = Form::Qdq;
        planned.notes.emplace_back(
            "its result has no finite range, so it is written with DequantizeLinear");
    }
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

bool Plan::needsEmulation() const
{
    return std::ranges::any_of(layers, [](const LayerPlan& layer) {
        return (layer.quantizesWeights()
                && quantscope::needsEmulation(layer.asked.weights, Role::Weight))
            || (layer.quantizesInputs()
                && quantscope::needsEmulation(layer.asked.activations, Role::Activation));
    });
}

bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes, bool hasData,
                      const Destination& destination)
{
    if (const std::optional<std::string> reason = whyNoForm(destination.target, destination.form))
        throw badInput(*reason);
    const bool isUniform =
        std::ranges::adjacent_find(schemes, std::not_equal_to()) == schemes.end();
    bool needed = false;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        const Layer& layer = model.layers()[i];
        requireSupported(destination, layer, schemes[i], isUniform);
        const Scheme& scheme = schemes[i].activations;
        if (scheme.isNone() || (layer.activations.empty() && !(layer.isNested && hasData)))
            continue;
        // The results of QLinear operators are measured, whatever their inputs' ranges are.
        const bool isMeasured = !needsNoCalibration(scheme)
            || (!scheme.dynamic && (hasData || destination.form == Form::QOperator));
        if (isMeasured && !hasData)
            throw badInput("Quantizing activations as ",
                           inQuotes(toString(scheme, Role::Activation)),
                           " needs calibration data. Give data, or set the activations to ",
                           destination.form == Form::QOperator ? "'uint8:dynamic'." : "'none'.");
        needed = needed || isMeasured;
    }
    return needed;
}

Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
              const Destination& destination, const Calibration* calibration,
              const Backend& backend, const Job& job, const Overrides& overrides)
{
    const bool calibrated = needsCalibration(model, schemes, calibration != nullptr, destination);
    job.report("Choosing ranges");
    Plan plan{.layers = std::vector<LayerPlan>(schemes.size()), .destination = destination};
    parallelFor(schemes.size(), [&](std::size_t i) {
        job.throwIfCancelled();
        plan.layers[i] = planLayer(model, model.layers()[i], schemes[i], calibration, backend,
                                   destination, overrides.empty() ? nullptr : overrides[i]);
    });
    leaveOutWhatCannotRun(model, plan);
    const Calibration none;
    const Calibration& measured = calibrated && calibration != nullptr ? *calibration : none;
    if (destination.target == Target::TensorRt)
        plan.residuals = placeResidualQuantizers(model, plan.layers, measured, backend);
    else if (calibrated)
        plan.coded =
            placeOutputQuantizers(model, plan.layers, measured, backend, destination.target);
    requireResultScales(model, plan);
    planSaturation(model, measured, destination.cpu, plan);
    listOutcomes(model, plan);
    plan.warnings = warningsAbout(model, plan);
    return plan;
}

Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes, TargetCpu cpu,
              const Calibration* calibration, const Backend& backend, const Job& job)
{
    return makePlan(model, schemes, Destination{.cpu = cpu}, calibration, backend, job);
}

} // namespace quantscope
