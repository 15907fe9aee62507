#include "engine/model/grouped_weights.h"

#include "engine/model/operators.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {

LayerWeight byOutputChannel(const Node& node, LayerWeight weight)
{
    const auto groups = node.attributeOr<std::int64_t>("group", 1);
    Shape shape = weight.values.shape();
    if (operatorOf(node).kind != LayerKind::TransposedConvolution || groups < 2
        || shape[0] % groups != 0)
        return weight;
    if (shape[0] == groups && shape[1] == 1) {
        weight.axes = {0, 1}; // As in a depthwise Conv.
        return weight;
    }
    const auto row = static_cast<std::int64_t>(weight.values.size()) / shape[0];
    shape[0] /= groups;
    shape[1] *= groups;
    weight.values =
        transpose(weight.values.reshaped({groups, shape[0], row}), {1, 0, 2}).reshaped(shape);
    weight.joinedGroups = groups;
    return weight;
}

LayerWeight asInGraph(const LayerWeight& weight, const GraphIndex& index)
{
    const Tensor* values = index.constant(weight.name);
    return weight.joinedGroups > 1 && values != nullptr
        ? LayerWeight{weight.name, weight.input, *values, weight.axes}
        : weight;
}

} // namespace quantscope
