#include "engine/plan/layer_plan.h"

#include "engine/plan/integer_bias.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr auto isSet = [](const auto& optional) { return optional.has_value(); };

void planWeights(const Layer& layer, LayerPlan& plan)
{
    plan.weights.resize(layer.weights.size());
    if (plan.asked.weights.isNone())
        return;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        const LayerWeight& weight = layer.weights[i];
        const Quantizer quantizer = about("The weight " + inQuotes(weight.name), [&] {
            return Quantizer::fit(plan.asked.weights, Role::Weight, weight.values.shape(),
                                  weight.axes);
        });
        const Grouping& grouping = quantizer.grouping;
        if (grouping.isBlocked()
            && quantizer.storedBits() >= 8.0 * static_cast<double>(weight.values.byteSize())) {
            plan.notes.push_back(
                concat("its blocks hold ",
                       countOf(std::min(grouping.length, grouping.blockSize), "weight"),
                       " each, so with their scales they take more room than float"));
        }
        plan.weights[i] = quantizer;
    }
}

void planInputs(const Layer& layer, const Calibration* calibration, const Backend& backend,
                LayerPlan& plan)
{
    plan.inputs.resize(layer.activations.size());
    const Scheme& scheme = plan.asked.activations;
    if (scheme.isNone() || calibration == nullptr || whyNotExportable(scheme))
        return;
    if (layer.isNested && layer.op != "Gather")
        plan.notes.emplace_back(
            "its input stays float: values inside a subgraph cannot be observed");
    for (std::size_t i = 0; i < layer.activations.size(); ++i) {
        const std::string& name = layer.activations[i].name;
        const ActivationSummary* summary = calibration->find(name);
        const std::optional<std::string> obstacle = layer.dtype == DType::Float32
            ? whyNotQuantizable(summary, scheme)
            : concat("ONNX Runtime cannot round ", nameOf(layer.dtype), " activations correctly");
        if (obstacle)
            plan.notes.push_back(concat("its input ", inQuotes(name), " stays float: ", *obstacle));
        else
            plan.inputs[i] = chooseActivationParams(*summary, scheme, backend);
    }
}

/// Whether the operator's attributes are ones that an integer kernel keeps the meaning of.
bool hasPlainAttributes(const Node& node)
{
    if (node.is("Gemm"))
        return node.attributeOr("alpha", 1.0F) == 1 && node.attributeOr("beta", 1.0F) == 1;
    // The groups of a ConvTranspose share their weights' scales, but not their biases.
    return !node.is("ConvTranspose") || node.attributeOr<std::int64_t>("group", 1) == 1;
}

/// Whether the weight's scales can be taken out of the sum of products, in a way that ONNX Runtime
/// accepts.
bool hasPlainScales(const Node& node, const LayerWeight& weight, const Quantizer& quantizer)
{
    const Grouping& grouping = quantizer.grouping;
    if (weight.input != 1 || grouping.isBlocked())
        return false;
    if (grouping.granularity == Granularity::Tensor)
        return true;
    if (weight.axes.channel != static_cast<std::int64_t>(grouping.axis))
        return false;
    if (node.is("MatMul"))
        return weight.values.rank() == 2;
    return !node.is("Conv") || quantizer.rule.symmetric; // QLinearConv takes one zero point.
}

void planArithmetic(const Model& model, const Layer& layer, LayerPlan& plan)
{
    const Node& node = model.graph().nodes[layer.node];
    const auto isByte = [](const std::optional<ActivationParams>& input) {
        return input && input->isBytePerTensor();
    };
    if (plan.inputs.empty() || !std::ranges::all_of(plan.inputs, isByte)
        || !hasPlainAttributes(node))
        return;
    if (layer.weights.empty()) {
        if (node.input(biasInput).empty())
            plan.arithmetic = Arithmetic::Integer;
        return;
    }

    const LayerWeight& weight = layer.weights.front();
    std::optional<Quantizer>& quantizer = plan.weights.front();
    const std::optional<ActivationParams>& input = plan.inputs.front();
    if (!quantizer || !input || !hasPlainScales(node, weight, *quantizer))
        return;
    std::optional<std::vector<float>> bias = channelBias(model, layer);
    if (!bias)
        return;
    plan.bias = *std::move(bias);
    if (!plan.bias.empty()) {
        quantizer->minScales = leastWeightScales(plan.bias, input->params.scales.front(),
                                                 quantizer->grouping.groupCount(),
                                                 weight.values.size() / plan.bias.size());
    }
    const bool hasKernel = infoOf(quantizer->scheme.format).bits == 8 && !node.is("ConvTranspose");
    plan.arithmetic = hasKernel ? Arithmetic::Integer : Arithmetic::IntegerForm;
}

} // namespace

bool LayerPlan::quantizesWeights() const
{
    return std::ranges::any_of(weights, isSet);
}

bool LayerPlan::quantizesInputs() const
{
    return std::ranges::any_of(inputs, isSet);
}

std::string LayerPlan::whyFloat(const Layer& layer) const
{
    if (!notes.empty() && !layer.isNested)
        return notes.front();
    if (asked.isFloat())
        return "it was chosen to stay float";
    if (layer.weights.empty())
        return "it has no weights, and its activations were not to be quantized";
    return "its weights were chosen to stay float, and it reads no activations";
}

std::optional<std::string> whyNotExportable(const Scheme& activations)
{
    if (activations.isNone() || activations.granularity != Granularity::Block)
        return std::nullopt;
    return concat("Activations in blocks, as in ",
                  inQuotes(toString(activations, Role::Activation)),
                  ", can be inspected but not exported: their scales would have to be found while "
                  "the model runs. Quantize them per tensor or per channel.");
}

LayerPlan planLayer(const Model& model, const Layer& layer, const LayerSchemes& schemes,
                    const Calibration* calibration, const Backend& backend)
{
    LayerPlan plan{.asked = schemes};
    planWeights(layer, plan);
    planInputs(layer, calibration, backend, plan);
    planArithmetic(model, layer, plan);
    return plan;
}

} // namespace quantscope
