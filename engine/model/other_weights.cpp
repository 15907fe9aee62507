#include "engine/model/other_weights.h"

#include "engine/base/text.h"
#include "engine/model/hidden_nodes.h"

#include <algorithm>

namespace quantscope {
namespace {

void listSparseWeights(const Node& node, const std::unordered_set<std::string>& sparse,
                       std::vector<Skipped>& others)
{
    for (const std::string& input : node.inputs) {
        if (sparse.contains(input))
            others.push_back({input,
                              concat(printable(node.op),
                                     " reads it as a sparse tensor, which is not quantized")});
    }
}

} // namespace

bool isSizeableWeight(const Tensor* tensor)
{
    if (tensor == nullptr || !isFloating(tensor->dtype()))
        return false;
    const bool isMatrix =
        std::ranges::count_if(tensor->shape(), [](std::int64_t length) { return length > 1; }) > 1;
    return tensor->byteSize() >= (isMatrix ? 4096 : 256 * 1024);
}

std::vector<Skipped> findOtherWeights(const Graph& graph, const GraphIndex& index,
                                      const std::vector<Layer>& layers)
{
    std::unordered_map<std::string, const Layer*> layerByResult;
    for (const Layer& layer : layers)
        layerByResult.emplace(layer.result, &layer);

    const std::unordered_set<std::string> sparse = sparseConstantsOf(graph);
    std::vector<Skipped> others;
    forEachNode(graph, [&](const Node& node, const NodePlace& place) {
        if (isQuantizedOperator(node))
            return;
        const auto layer = layerByResult.find(node.firstOutput());
        listSparseWeights(node, sparse, others);
        std::uint64_t bytes = 0;
        DType type = DType::Undefined;
        const auto count = [&](const Tensor* tensor) {
            if (isSizeableWeight(tensor)) {
                bytes += tensor->byteSize();
                type = tensor->dtype();
            }
        };
        count(node.attribute<Tensor>("value"));
        for (std::size_t input = 0; input < node.inputs.size(); ++input) {
            if (layer == layerByResult.end()
                || std::ranges::count(layer->second->weights, input, &LayerWeight::input) == 0)
                count(index.constant(node.inputs[input]));
        }
        if (bytes == 0)
            return;
        // A layer's own id would say that the layer stays float.
        const std::string id = layer != layerByResult.end()
            ? layer->second->id + " (other constants)"
            : place.scope + (node.name.empty() ? node.firstOutput() : node.name);
        others.push_back(
            {id,
             concat(formatBytes(bytes), " of ", nameOf(type), " constants are read by ",
                    printable(node.op), isLayerOperator(node) ? " in a way that is" : ", which is",
                    " not quantized")});
    });
    return others;
}

} // namespace quantscope
