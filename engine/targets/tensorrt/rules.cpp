#include "engine/targets/tensorrt/rules.h"

#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {
namespace {

/// For each node, the most nodes on any way to it.
std::vector<std::size_t> depthsOf(const Model& model)
{
    std::vector<std::size_t> depths(model.graph().nodes.size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
        for (const std::string& input : model.graph().nodes[i].inputs) {
            if (const std::optional<std::size_t> from = model.index().producer(input))
                depths[i] = std::max(depths[i], depths[*from] + 1);
        }
    }
    return depths;
}

std::optional<std::string> whyNoStages(const LayerPlan& plan)
{
    const Scheme& weights = plan.asked.weights;
    if (!weights.laterStages.empty() && infoOf(weights.format).scaleKind != ScaleKind::Float32)
        return concat("TensorRT fails to build a second rounding of ", infoOf(weights.format).name,
                      " weights");
    if (plan.quantizesWeights() && plan.quantizesInputs()
        && weights.stages().back().format != plan.asked.activations.stages().back().format)
        return "TensorRT needs the last stages of its weights and inputs in the same format";
    return std::nullopt;
}

} // namespace

std::optional<std::string> whyTensorRtRefuses(const Layer& layer, const LayerPlan& plan)
{
    if (std::optional<std::string> reason = whyNoStages(plan))
        return reason;
    for (const LayerWeight& weight : layer.weights) {
        for (const Scheme& stage : plan.asked.weights.stages()) {
            if (layer.op == "GRU" && stage.format == Format::Int8)
                return "TensorRT fails to build a GRU with int8 weights, though it takes 'fp8e4m3'";
            const Grouping grouping = groupingFor(stage, weight.values.shape(), weight.axes);
            if (!grouping.isBlocked())
                continue;
            if (grouping.axis + 2 < weight.values.rank())
                return concat(
                    "TensorRT takes blocks only along the last two axes, and these run along axis ",
                    grouping.axis, " of ", toString(weight.values.shape()));
            if (grouping.length % grouping.blockSize != 0)
                return concat("TensorRT takes only whole blocks, and ", grouping.length,
                              " is no multiple of ", grouping.blockSize);
            if (weight.values.rank() == 1 && grouping.blocks == 1)
                return "its weight is a vector of a single block, whose scale would be read as one "
                       "per tensor";
        }
    }
    return std::nullopt;
}

ResidualInputs placeResidualQuantizers(const Model& model, const std::vector<LayerPlan>& layers,
                                       const Calibration& calibration, const Backend& backend)
{
    const std::vector<std::size_t> depths = depthsOf(model);
    ResidualInputs residuals;
    std::map<std::string, std::size_t> mainDepths;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const std::optional<GraphIndex::Use> use = model.index().soleUse(layer.result);
        if (kindOf(layer) != LayerKind::Convolution || !layers[i].quantizesInputs()
            || !layers[i].quantizesWeights() || !use)
            continue;
        const Node& add = model.graph().nodes[use->node];
        // Where both summands come from a Conv, the shorter way is the shortcut.
        if (!add.is("Add")
            || (mainDepths.contains(add.output())
                && mainDepths.at(add.output()) >= depths[layer.node]))
            continue;
        const std::size_t other = 1 - use->input;
        const Scheme& scheme = layers[i].asked.activations;
        if (const ActivationSummary* summary = calibration.find(add.input(other));
            !whyNotQuantizable(summary, scheme)) {
            residuals[add.output()] = {other, chooseActivationParams(*summary, scheme, backend),
                                       layer.dtype};
            mainDepths[add.output()] = depths[layer.node];
        }
    }
    return residuals;
}

} // namespace quantscope
