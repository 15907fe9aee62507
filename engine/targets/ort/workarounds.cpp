#include "engine/targets/ort/workarounds.h"

#include "engine/model/operators.h"
#include "engine/targets/ort/outlets.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t maxFusedBlockSize = 256;

/// Whether `value` comes from a part that the model had quantized already. A quantizer right
/// behind it would change how ONNX Runtime runs that part.
bool followsOwnQuantizer(const Model& model, const std::string& value)
{
    const auto isDequantized = [&](const std::string& name) {
        const std::optional<std::size_t> producer = model.index().producer(name);
        return producer && model.graph().nodes[*producer].op == "DequantizeLinear";
    };
    std::optional<std::size_t> at = model.index().producer(value);
    while (at && commutesWithRounding(model.graph().nodes[*at]))
        at = model.index().producer(model.graph().nodes[*at].input(0));
    return at
        && (model.graph().nodes[*at].op == "DequantizeLinear"
            || std::ranges::any_of(model.graph().nodes[*at].inputs, isDequantized));
}

/// Only a QLinear operator leaves codes before a Softmax.
bool differsOnCodes(const Node& node, bool hasQLinear)
{
    return isIrregularPool(node) || (node.is("Softmax") && hasQLinear)
        || (node.isAnyOf({"Resize", "Upsample"})
            && node.attributeOr<std::string>("mode", "nearest") != "nearest");
}

/// The place of the first node that comes after a value which is rounded where it is made.
std::size_t firstNodeAfterCodes(const Model& model, const Plan& plan)
{
    const auto first = std::ranges::find_if(plan.groups, &QuantizerGroup::isAtSource);
    return first == plan.groups.end() ? SIZE_MAX
                                      : model.index().producer(first->value).value_or(0) + 1;
}

/// Whether the fusion happens however the weight is spelled.
bool fusesAnyway(const LayerWeight& weight, const Quantizer& quantizer, bool isUnfusable)
{
    // The one scale of a single column passes for one per channel, however it is spelled.
    // A later stage is folded into a constant, with a DequantizeLinear of the usual spelling.
    return !quantizer.scheme.laterStages.empty()
        || (isUnfusable && weight.values.shape().back() == 1)
        || (quantizer.grouping.isBlocked() && quantizer.grouping.blockSize > maxFusedBlockSize);
}

/// Whether a correction of the layer's bias will be written as a node of its own.
bool appendsCorrection(const Model& model, const Layer& layer, const LayerPlan& plan)
{
    const std::vector<Node>& nodes = model.graph().nodes;
    return plan.recovered && !plan.recovered->biasShift.empty()
        && biasPlaceOf(nodes[layer.node], plan.recovered->biasShift.size(), nodes, model.index())
               .kind
        == BiasPlace::Kind::Appended;
}

} // namespace

void fenceUnusualQuantizers(const PassInput& input, Plan& plan)
{
    for (QuantizerGroup& group : plan.groups) {
        const ActivationParams& params = group.params;
        group.isFenced = !group.isAtSource && !params.scheme.dynamic
            && (!params.isBytePerTensor() || followsOwnQuantizer(input.model, group.value)
                || (group.after && !params.restrictsCodes()));
    }
}

void fenceNodesThatDifferOnCodes(const PassInput& input, Plan& plan)
{
    const std::vector<Node>& nodes = input.model.graph().nodes;
    const bool hasQLinear = plan.hasFormThat(&FormInfo::readsCodes);
    for (std::size_t i = firstNodeAfterCodes(input.model, plan); i < nodes.size(); ++i) {
        if (!differsOnCodes(nodes[i], hasQLinear))
            continue;
        NodePlan& node = plan.nodes[nodes[i].firstOutput()];
        node.edge(nodes[i], 0).isFenced = true;
        node.kernel = nodes[i].op;
        node.reason = "It is kept in float, since its integer kernel gives another result.";
    }
}

void fenceInputsOfFloatLayers(const PassInput& input, Plan& plan)
{
    // QLinear operators leave dequantized values even before a layer that is to stay float.
    const std::size_t afterCodes =
        plan.hasFormThat(&FormInfo::readsCodes) ? firstNodeAfterCodes(input.model, plan) : SIZE_MAX;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = input.model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        for (std::size_t k = 0; k < planned.inputs.size(); ++k) {
            if (planned.arithmetic == Arithmetic::Float && !traitsOf(planned.form).roundsInKernel
                && (planned.inputs[k] || layer.node >= afterCodes))
                plan.nodes.at(layer.result)
                    .edge(input.model.graph().nodes[layer.node], layer.activations[k].input)
                    .isFenced = true;
        }
    }
}

void keepMatMulsApartFromAdds(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        if (kindOf(layer) != LayerKind::MatMul || !traitsOf(planned.form).marksOperands
            || planned.arithmetic != Arithmetic::Integer || plan.coded.contains(layer.result)
            || appendsCorrection(model, layer, planned))
            continue;
        const std::optional<GraphIndex::Use> use = model.index().soleUse(layer.result);
        if (use && model.graph().nodes[use->node].is("Add"))
            plan.nodes[model.graph().nodes[use->node].output()].writtenAs = "Sum";
    }
}

void fenceSilentFaults(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    for (QuantizerGroup& group : plan.groups) {
        const std::optional<std::size_t> at = model.index().producer(group.value);
        const FormatInfo& info = infoOf(group.params.params.format);
        group.isFenced = at && operatorOf(model.graph().nodes[*at]).clamps && !group.isAtSource
            && !group.params.scheme.dynamic && (info.isFloat() || info.bits < 8);
    }
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        for (std::size_t k = 0; k < planned.weights.size() && traitsOf(planned.form).marksOperands;
             ++k) {
            const Grouping grouping = planned.weights[k].value_or(Quantizer()).grouping;
            const LayerWeight& weight = layer.weights[k];
            const bool isAlongSum = grouping.granularity == Granularity::Channel
                && weight.axes.channel != static_cast<std::int64_t>(grouping.axis);
            plan.nodes.at(layer.result).edge(model.nodeOf(layer), weight.input).isFenced =
                (isAlongSum && planned.quantizesInputs())
                || (grouping.isBlocked() && grouping.blockSize > maxFusedBlockSize);
        }
    }
}

void keepWeightsOutOfMatMulNBits(const PassInput& input, Plan& plan)
{
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = input.model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        if (!operatorOf(layer).isProduct() || !traitsOf(planned.form).marksOperands)
            continue;
        std::vector<EdgePlan>& edges = plan.nodes.at(layer.result).edges;
        const FormatInfo& info = infoOf(planned.asked.weights.format);
        for (std::size_t k = 0; k < planned.weights.size(); ++k) {
            const std::optional<Quantizer>& quantizer = planned.weights[k];
            if (!quantizer)
                continue;
            const LayerWeight& weight = layer.weights[k];
            EdgePlan& edge = *std::ranges::find(edges, weight.input, &EdgePlan::input);
            edge.isUnfusable = planned.arithmetic == Arithmetic::Float && weight.input == 1
                && weight.values.rank() == 2 && weight.axes.channel == 1 && !info.isFloat()
                && info.bits <= 8;
            edge.isFenced = layer.isNested || fusesAnyway(weight, *quantizer, edge.isUnfusable);
        }
    }
}

} // namespace quantscope
