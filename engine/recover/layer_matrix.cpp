#include "engine/recover/layer_matrix.h"

#include "engine/model/operators.h"

namespace quantscope {

LayerMatrix::LayerMatrix(const Model& model, const Layer& layer)
{
    const LayerWeight& weight = layer.weights.front();
    const Shape& shape = weight.values.shape();
    isByRow = weight.axes.channel == 0;
    groups = model.graph().nodes[layer.node].attributeOr<std::int64_t>("group", 1);
    rows = shape[isByRow ? 0 : 1] / groups;
    columns = weight.values.size() / outputs();
    kernel = weight.values.size() / shape[0] / shape[1];
    innerAxes = shape.size() - 2;
}

std::optional<std::string> whyNoMatrix(const Model& model, const Layer& layer)
{
    if (layer.isNested)
        return "it lies in a subgraph, whose values cannot be observed";
    const Node& node = model.graph().nodes[layer.node];
    const bool isConv = kindOf(layer) == LayerKind::Convolution;
    if (!isConv && !operatorOf(layer).isProduct())
        return "it is no Conv, Gemm or MatMul";
    if (layer.weights.size() != 1 || layer.weights.front().input != 1
        || layer.activations.size() != 1)
        return "it does not multiply an activation by a weight on the right";
    const Shape& shape = layer.weights.front().values.shape();
    const auto groups = node.attributeOr<std::int64_t>("group", 1);
    if (isConv ? shape.size() < 3 || groups < 1 || shape[0] % groups != 0
               : shape.size() != 2 || groups != 1)
        return "its weight is not a matrix";
    return std::nullopt;
}

bool sharesWeight(const Model& model, const Layer& layer)
{
    const std::string& name = layer.weights.front().name;
    return !model.index().soleUse(name) || model.tiedWeights().contains(name);
}

} // namespace quantscope
