#include "engine/targets/ort/kernels.h"

#include "engine/model/operators.h"
#include "engine/plan/explanations.h"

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
    if (planned.arithmetic != Arithmetic::Integer || !traitsOf(planned.form).marksOperands
        || planned.asked.activations.format != Format::Int8)
        return false;
    return std::ranges::any_of(layer.activations, isShared, &LayerActivation::name)
        || (plan.coded.contains(layer.output) && isShared(layer.output));
}

bool expandsOnEveryRun(const LayerPlan& plan)
{
    return traitsOf(plan.form).marksOperands && plan.quantizesWeights() && !plan.quantizesInputs()
        && plan.lookup == TableLookup::None;
}

bool isFloatNBits(const LayerPlan& plan)
{
    return plan.form == Form::NBits && !plan.quantizesInputs() && plan.lookup == TableLookup::None;
}

} // namespace

std::optional<std::string> whyOrtKeepsInputsFloat(const Layer& layer)
{
    if (layer.dtype == DType::Float32)
        return std::nullopt;
    return concat("ONNX Runtime cannot round ", nameOf(layer.dtype), " activations correctly");
}

ExpectedKernel ortKernelOf(const Model& model, const Plan& plan, std::size_t index)
{
    const Layer& layer = model.layers()[index];
    const LayerPlan& planned = plan.layers[index];
    if (!planned.quantizesInputs())
        return {layer.op, "The weights are stored quantized, and ONNX Runtime computes in float."};
    if (planned.arithmetic != Arithmetic::Integer)
        return {layer.op,
                "ONNX Runtime has no integer kernel for this, and computes on the rounded values "
                "in float."};
    if (hasSharedInt8(model, plan, index))
        return {{},
                "On x86, ONNX Runtime may compute this in float, since an int8 activation has "
                "several readers. With uint8 it would not."};
    const bool isGemm = kindOf(layer) == LayerKind::Gemm;
    if (plan.coded.contains(layer.output))
        return {isGemm ? "QGemm" : "QLinear" + layer.op,
                "It runs on integers, and its output is quantized for what follows."};
    if (kindOf(layer) == LayerKind::Convolution)
        return {layer.op,
                "Its output stays float, so ONNX Runtime computes on the rounded values in float."};
    return {isGemm ? "QGemm" : "MatMulIntegerToFloat",
            "It runs on integers, and its output stays float."};
}

void warnOfSlowKernels(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    warnOfLayers(
        plan, "On x86, ONNX Runtime may run ",
        " in float because an int8 activation has several readers. With uint8 activations it "
        "would use integers.",
        [&](std::size_t i) { return hasSharedInt8(model, plan, i); });
    warnOfLayers(plan, "The weights of ",
                 " are dequantized on every run. The form 'storage' has the same values, and "
                 "expands them once, when the model is loaded.",
                 [&](std::size_t i) { return expandsOnEveryRun(plan.layers[i]); });
    warnOfLayers(plan, "MatMulNBits computes ",
                 " in float, which can take many times as long as the float model. With 'dynamic' "
                 "activations it computes on integers.",
                 [&](std::size_t i) { return isFloatNBits(plan.layers[i]); });
    warnOfLayers(plan,
                 "ONNX Runtime 1.24 and 1.26 have no integer kernel for the 2-bit weights of ",
                 ", and compute in float there.", [&](std::size_t i) {
                     const LayerPlan& layer = plan.layers[i];
                     return layer.form == Form::NBits && layer.quantizesInputs()
                         && infoOf(layer.asked.weights.format).bits == 2;
                 });
    warnOfLayers(
        plan, "The dynamic activations of ",
        " are rounded and then multiplied in float. The form 'qoperator' runs 'uint8:dynamic' "
        "on integers.",
        [&](std::size_t i) {
            return traitsOf(plan.layers[i].form).marksOperands && plan.layers[i].quantizesInputs()
                && plan.layers[i].asked.activations.dynamic;
        });
}

std::string adviseOnSpeed(const Model& model, const Plan& plan)
{
    if (std::ranges::any_of(plan.layers, isFloatNBits))
        return "Try 'dynamic' activations, or the form 'storage', which runs as fast as float.";
    std::uint64_t inProducts = 0;
    std::uint64_t inOthers = 0;
    bool hasConvInteger = false;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        if (kindOf(layer) != LayerKind::Lookup)
            (operatorOf(layer).isProduct() || layer.op == "LSTM" ? inProducts : inOthers) +=
                layer.weightBytes();
        hasConvInteger = hasConvInteger || plan.nodes.at(layer.result).kernel == "ConvInteger";
    }
    if (hasConvInteger)
        return "ConvInteger is a slow kernel: try a rule that gives 'op:Conv' the form 'storage'.";
    if (inProducts > inOthers && !plan.hasFormThat(&FormInfo::readsCodes))
        return "Try the form 'qoperator' with 'int8:channel:reduced' weights and 'dynamic' "
               "activations, or the form 'storage', which runs as fast as float.";
    return "Try the form 'storage', which runs as fast as float, for those layers or for all.";
}

} // namespace quantscope
