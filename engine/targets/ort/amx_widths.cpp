#include "engine/targets/ort/amx_widths.h"

#include "engine/model/operators.h"
#include "engine/plan/explanations.h"

namespace quantscope {
namespace {

/// The kernel takes 512 columns at a time, and goes wrong on a remainder of 17 to 31.
bool hasFaultyWidth(const Node& node, const LayerWeight& weight)
{
    if (!weight.axes.channel)
        return false;
    const std::int64_t columns = weight.values.shape().at(*weight.axes.channel)
        / std::max<std::int64_t>(node.attributeOr<std::int64_t>("group", 1), 1);
    return columns % 512 > 16 && columns % 512 < 32;
}

} // namespace

void warnOfAmxFault(const PassInput& input, Plan& plan)
{
    warnOfLayers(plan, "On CPUs with AMX, ONNX Runtime 1.21 to 1.24 can compute ",
                 " wrongly. Deploy there on version 1.25 or newer, or leave layers with 17 to 31 "
                 "output channels in float.",
                 [&](std::size_t i) {
                     const Layer& layer = input.model.layers()[i];
                     return plan.layers[i].arithmetic == Arithmetic::Integer
                         && plan.layers[i].form != Form::NBits && !layer.weights.empty()
                         && hasFaultyWidth(input.model.nodeOf(layer), layer.weights.front());
                 });
}

} // namespace quantscope
