#include "engine/plan/plan.h"

#include "engine/base/parallel.h"
#include "engine/plan/explanations.h"
#include "engine/plan/saturation.h"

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
        if (mightSaturate(model.graph().nodes[layer.node], layer, plan.layers[i], calibration))
            plan.layers[i].saturation =
                guardsAgainstSaturation(cpu) ? Saturation::Guarded : Saturation::Possible;
    }
}

} // namespace

bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes, bool hasData)
{
    bool needed = false;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        const Scheme& scheme = schemes[i].activations;
        if (scheme.isNone()
            || (model.layers()[i].activations.empty() && !(model.layers()[i].isNested && hasData)))
            continue;
        if (const std::optional<std::string> reason = whyNotExportable(scheme))
            throw badInput(*reason);
        if (!hasData) {
            throw badInput("Quantizing activations as ",
                           inQuotes(toString(scheme, Role::Activation)),
                           " needs calibration data. Give data, or set the activations to 'none'.");
        }
        needed = true;
    }
    return needed;
}

Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes, TargetCpu cpu,
              const Calibration* calibration, const Backend& backend, const Job& job)
{
    const bool calibrated = needsCalibration(model, schemes, calibration != nullptr);
    job.report("Choosing ranges");
    Plan plan;
    plan.layers.resize(schemes.size());
    parallelFor(schemes.size(), [&](std::size_t i) {
        job.throwIfCancelled();
        plan.layers[i] = planLayer(model, model.layers()[i], schemes[i], calibration, backend);
    });
    if (calibrated && calibration != nullptr) {
        plan.coded = placeOutputQuantizers(model, plan.layers, *calibration, backend);
        planSaturation(model, *calibration, cpu, plan);
    }
    listOutcomes(model, plan);
    plan.warnings = warningsAbout(model, plan);
    return plan;
}

} // namespace quantscope
