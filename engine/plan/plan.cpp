#include "engine/plan/plan.h"

#include "engine/base/parallel.h"
#include "engine/plan/saturation.h"

namespace quantscope {
namespace {

std::string whyFloat(const Layer& layer, const LayerPlan& plan)
{
    if (!plan.notes.empty())
        return plan.notes.front();
    if (plan.asked.isFloat())
        return "it was chosen to stay float";
    if (layer.weights.empty())
        return "it has no weights, and its activations were not to be quantized";
    return "its weights were chosen to stay float, and it reads no activations";
}

void listOutcomes(const Model& model, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        if (!planned.isQuantized()) {
            plan.skipped.push_back({layer.id, whyFloat(layer, planned)});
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
    std::size_t atRisk = 0;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        if (mightSaturate(model.graph().nodes[layer.node], layer, plan.layers[i], calibration)) {
            plan.layers[i].saturation =
                guardsAgainstSaturation(cpu) ? Saturation::Guarded : Saturation::Possible;
            ++atRisk;
        }
    }
    if (atRisk == 0)
        return;
    plan.warnings.push_back(
        concat("The int8 weights of ", countOf(atRisk, "layer"),
               " would saturate ONNX Runtime's kernels on x86 CPUs without VNNI. ",
               guardsAgainstSaturation(cpu)
                   ? "To prevent that they are stored as uint8, with the same values."
                   : "If the model is to run on those, set the target CPU to 'any'."));
}

std::string explainArithmetic(const Layer& layer, const LayerPlan& plan, bool outputIsCoded)
{
    if (plan.arithmetic != Arithmetic::Integer) {
        return plan.quantizesInputs()
            ? "ONNX Runtime has no integer kernel for this, and computes on the rounded values in "
              "float."
            : "The weights are stored as integers, and ONNX Runtime computes in float.";
    }
    if (outputIsCoded)
        return "It runs on integers, and its output is quantized for what follows.";
    if (layer.op == "Conv")
        return "Its output stays float, so ONNX Runtime computes on the rounded values in float.";
    return "It runs on integers, and its output stays float.";
}

} // namespace

bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes, bool hasData)
{
    bool needed = false;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        const Scheme& scheme = schemes[i].activations;
        if (scheme.isNone() || model.layers()[i].activations.empty())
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
    return plan;
}

std::vector<std::string> explainLayer(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers().at(index);
    const LayerPlan& planned = plan.layers.at(index);
    if (!planned.isQuantized())
        return {concat("It stays float: ", whyFloat(layer, planned), '.')};
    std::vector<std::string> sentences{
        explainArithmetic(layer, planned, plan.coded.contains(layer.output))};
    if (planned.saturation == Saturation::Guarded)
        sentences.emplace_back(
            "Its weights are stored as uint8, since int8 would saturate without VNNI.");
    else if (planned.saturation == Saturation::Possible)
        sentences.emplace_back("Its int8 weights would saturate on x86 CPUs without VNNI.");
    for (const std::string& note : planned.notes)
        sentences.push_back(concat("Note that ", note, '.'));
    return sentences;
}

} // namespace quantscope
