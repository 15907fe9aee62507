#include "engine/plan/explanations.h"

#include "engine/runtime/packed_values.h"

#include <algorithm>

namespace quantscope {
namespace {

/// On x86, ONNX Runtime has kernels for uint8 activations only, and shifts int8 ones to that only
/// where they have a single reader.
bool hasSharedInt8(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers()[index];
    const LayerPlan& planned = plan.layers[index];
    const auto isShared = [&](const std::string& name) {
        return model.index().uses(name).size() > 1;
    };
    if (planned.arithmetic != Arithmetic::Integer || planned.form != Form::Qdq
        || planned.asked.activations.format != Format::Int8)
        return false;
    return std::ranges::any_of(layer.activations, isShared, &LayerActivation::name)
        || (plan.coded.contains(layer.output) && isShared(layer.output));
}

/// Whether the form NBits would run it faster.
bool suitsNBits(const Layer& layer, const LayerPlan& plan)
{
    return layer.op == "MatMul" && plan.form == Form::Qdq && plan.quantizesWeights()
        && !plan.quantizesInputs() && layer.weights.back().input == 1
        && layer.weights.back().values.rank() == 2
        && !whyUnsupported({.form = Form::NBits}, plan.asked.weights, std::nullopt);
}

std::string explainArithmetic(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers()[index];
    const LayerPlan& planned = plan.layers[index];
    if (planned.form == Form::NBits)
        return "It is a MatMulNBits, which reads the packed weights and computes in float.";
    if (planned.form == Form::QOperator && layer.op == "Gather")
        return "Its entries are looked up as integers, and only those are dequantized.";
    if (planned.form == Form::QOperator)
        return planned.asked.activations.dynamic
            ? "It runs on integers, with its input's scale found on each run."
            : "It is written as an integer operator.";
    if (plan.destination.target != Target::Ort)
        return "Quantizers mark its operands, and the runtime chooses the kernel.";
    if (!planned.quantizesInputs())
        return "The weights are stored quantized, and ONNX Runtime computes in float.";
    if (planned.arithmetic != Arithmetic::Integer)
        return "ONNX Runtime has no integer kernel for this, and computes on the rounded values in "
               "float.";
    if (hasSharedInt8(model, plan, index))
        return "On x86, ONNX Runtime may compute this in float, since an int8 activation has "
               "several "
               "readers. With uint8 it would not.";
    if (plan.coded.contains(layer.output))
        return "It runs on integers, and its output is quantized for what follows.";
    if (layer.op == "Conv")
        return "Its output stays float, so ONNX Runtime computes on the rounded values in float.";
    return "It runs on integers, and its output stays float.";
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
        && (plan.destination.target == Target::Ort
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

std::vector<std::string> explainLayer(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers().at(index);
    const LayerPlan& planned = plan.layers.at(index);
    if (!planned.isQuantized())
        return {concat("It stays float: ", planned.whyFloat(layer), '.')};
    std::vector<std::string> sentences{explainArithmetic(model, plan, index)};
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

std::vector<std::string> warningsAbout(const Model& model, const Plan& plan)
{
    std::vector<std::string> warnings;
    if (std::ranges::any_of(model.graph().nodes, isQuantizedOperator))
        warnings.emplace_back(
            "Parts of the model are quantized already. They are left as they are.");
    if (plan.quantized.empty())
        warnings.emplace_back("No layer is quantized.");
    if (const std::optional<std::string> warning = packedValuesWarning(model, plan))
        warnings.push_back(*warning);

    const auto warn = [&](const char* before, const char* after,
                          const std::function<bool(std::size_t)>& applies) {
        std::size_t count = 0;
        for (std::size_t i = 0; i < plan.layers.size(); ++i)
            count += applies(i) ? 1 : 0;
        if (count > 0)
            warnings.push_back(concat(before, countOf(count, "layer"), after));
    };
    for (const bool isComputed : {false, true}) {
        const char* operands = isComputed ? "The int8 second inputs of " : "The int8 weights of ";
        const auto has = [&](Saturation saturation, std::size_t i) {
            return plan.layers[i].saturation == saturation
                && plan.layers[i].weights.empty() == isComputed;
        };
        warn(
            operands,
            " would saturate ONNX Runtime's kernels on x86 CPUs without VNNI. To prevent that they "
            "are stored as uint8, with the same values.",
            std::bind_front(has, Saturation::Guarded));
        warn(operands,
             " would saturate ONNX Runtime's kernels on x86 CPUs without VNNI. If the model is to "
             "run "
             "on those, set the target CPU to 'any'.",
             std::bind_front(has, Saturation::Possible));
    }
    warn("On x86, ONNX Runtime may run ",
         " in float because an int8 activation has several readers. With uint8 activations it "
         "would use integers.",
         [&](std::size_t i) { return hasSharedInt8(model, plan, i); });
    if (plan.destination.target == Target::Ort) {
        warn("The weights of ",
             " are dequantized on every run. The form 'nbits' has the same values, and reads them "
             "packed.",
             [&](std::size_t i) {
                 return plan.destination.form == Form::Qdq
                     && suitsNBits(model.layers()[i], plan.layers[i]);
             });
        warn("The dynamic activations of ",
             " are rounded and then multiplied in float. The form 'qoperator' runs 'uint8:dynamic' "
             "on integers.",
             [&](std::size_t i) {
                 return plan.destination.form == Form::Qdq && plan.layers[i].quantizesInputs()
                     && plan.layers[i].asked.activations.dynamic;
             });
    }
    warn("A percentile under 50 clips most values of ",
         ". Percentiles are in percent, as in p99.9.", [&](std::size_t i) {
             return clipsMost(plan.layers[i].asked.weights)
                 || clipsMost(plan.layers[i].asked.activations);
         });
    return warnings;
}

} // namespace quantscope
