#include "engine/plan/explanations.h"

#include "engine/model/operators.h"
#include "engine/plan/target_profile.h"
#include "engine/runtime/packed_values.h"

#include <algorithm>

namespace quantscope {
namespace {

ExpectedKernel kernelOf(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers()[index];
    const LayerPlan& planned = plan.layers[index];
    const TargetProfile& profile = profileOf(plan.destination.target);
    const LayerKind kind = kindOf(layer);
    if (!planned.isQuantized())
        return {layer.op, concat("It stays float: ", planned.whyFloat(layer), '.')};
    if (planned.lookup != TableLookup::None)
        return {planned.lookup == TableLookup::Codes ? layer.op : "GatherBlockQuantized",
                "Its entries are looked up as integers, and only those are dequantized."};
    if (traitsOf(planned.form).expandsAtLoad)
        return {layer.op,
                "Its weights are expanded to float once, when the model is loaded. That saves file "
                "size, but no memory and no time."};
    if (planned.form == Form::NBits) {
        return {"MatMulNBits",
                planned.quantizesInputs()
                    ? "It is a MatMulNBits, which rounds its input to int8 in the weights' blocks "
                      "and computes on integers."
                    : "It is a MatMulNBits, which reads the packed weights and computes in float."};
    }
    if (traitsOf(planned.form).marksOperands) {
        return profile.fusedKernel != nullptr
            ? profile.fusedKernel(model, plan, index)
            : ExpectedKernel{{},
                             "Quantizers mark its operands, and the runtime chooses the kernel."};
    }
    if (kind == LayerKind::Recurrent)
        return {"DynamicQuantizeLSTM",
                "It runs on integers, with the scales of its input and state found on each step."};
    const std::string integer = kind == LayerKind::Convolution ? "ConvInteger" : "MatMulInteger";
    if (planned.asked.activations.dynamic)
        return {integer, "It runs on integers, with its input's scale found on each run."};
    const std::string gemm = profile.dialect.hasMicrosoftOperators ? "QGemm" : integer;
    return {kind == LayerKind::Gemm ? gemm : "QLinear" + layer.op,
            "It is written as an integer operator."};
}

/// Whether it rounds to integers of less than a byte while the model runs.
bool roundsToPacked(const LayerPlan& plan)
{
    const auto isPacked = [](const Scheme& stage) {
        return infoOf(stage.format).bits < 8 && !infoOf(stage.format).isFloat();
    };
    return (plan.quantizesInputs()
            && std::ranges::any_of(plan.asked.activations.stages(), isPacked))
        || (plan.quantizesWeights()
            && std::ranges::any_of(plan.asked.weights.laterStages, isPacked));
}

std::optional<std::string> packedValuesWarning(const Model& model, const Plan& plan)
{
    const bool isOwn = computesPackedValues(model.graph());
    if (!isOwn
        && (profileOf(plan.destination.target).dialect.carriesCodesInBytes
            || std::ranges::none_of(plan.layers, roundsToPacked)))
        return std::nullopt;
    return concat("The model computes values of 2 or 4 bits, whose memory ONNX Runtime may reuse "
                  "for wider ones and overrun. To run it there, turn enable_mem_reuse off",
                  isOwn ? "." : ", or export for the target 'ort'.");
}

bool clipsMost(const Scheme& scheme)
{
    return scheme.method == RangeMethod::Percentile && scheme.percentile < 50;
}

} // namespace

void explainNodes(const Model& model, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        auto [kernel, reason] = kernelOf(model, plan, i);
        NodePlan& node = plan.nodes[model.layers()[i].result];
        node.form = plan.layers[i].form;
        node.kernel = std::move(kernel);
        node.reason = std::move(reason);
    }
    for (const Node& node : model.graph().nodes) {
        if (operatorOf(node).runsOnCodes && plan.coded.contains(node.output())) {
            NodePlan& planned = plan.nodes[node.output()];
            planned.kernel = "QLinear" + node.op;
            planned.reason = "Its inputs and its result are quantized, so it runs on integers.";
        }
    }
}

std::vector<std::string> explainLayer(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers().at(index);
    const LayerPlan& planned = plan.layers.at(index);
    std::vector<std::string> sentences{plan.nodes.at(layer.result).reason};
    if (!planned.isQuantized())
        return sentences;
    if (planned.saturation == Saturation::Guarded)
        sentences.push_back(
            concat(layer.weights.empty() ? "Its second input is written" : "Its weights are stored",
                   " as uint8, since int8 would saturate without VNNI."));
    else if (planned.saturation == Saturation::Possible)
        sentences.push_back(concat("Its int8 ", layer.weights.empty() ? "second input" : "weights",
                                   " would saturate on x86 CPUs without VNNI."));
    for (const std::string& note : planned.notes)
        sentences.push_back(concat("Note that ", note, '.'));
    return sentences;
}

void warnOfLayers(Plan& plan, const char* before, const char* after,
                  const std::function<bool(std::size_t)>& applies)
{
    std::size_t count = 0;
    for (std::size_t i = 0; i < plan.layers.size(); ++i)
        count += applies(i) ? 1 : 0;
    if (count > 0)
        plan.warnings.push_back(concat(before, countOf(count, "layer"), after));
}

void addWarnings(const PassInput& input, Plan& plan)
{
    if (std::ranges::any_of(input.model.graph().nodes, isQuantizedOperator))
        plan.warnings.emplace_back(
            "Parts of the model are quantized already. They are left as they are.");
    if (plan.quantized.empty())
        plan.warnings.emplace_back(noLayerWarning);
    if (const std::optional<std::string> warning = packedValuesWarning(input.model, plan))
        plan.warnings.push_back(*warning);
    for (const Pass& pass : profileOf(plan.destination.target).warnings)
        pass.run(input, plan);
    warnOfLayers(plan, "A percentile under 50 clips most values of ",
                 ". Percentiles are in percent, as in p99.9.", [&](std::size_t i) {
                     return clipsMost(plan.layers[i].asked.weights)
                         || clipsMost(plan.layers[i].asked.activations);
                 });
}

} // namespace quantscope
