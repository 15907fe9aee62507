#include "engine/measure/deployment.h"

#include "engine/measure/layer_behind.h"

#include <algorithm>

namespace quantscope {

std::vector<LayerKernel> findKernels(const Runtime& runtime, const Model& model, const Plan& plan,
                                     const GraphFile& file, const Job& job)
{
    const Graph& graph = file.graph;
    const GraphIndex index(graph);
    std::unordered_map<std::string, std::size_t> byName;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        if (!graph.nodes[i].name.empty() && !floatOperatorOf(graph.nodes[i]).empty())
            byName.emplace(graph.nodes[i].name, i);
    }
    // A fused node keeps the name of the one at its heart, or else that of the last result.
    std::map<std::size_t, std::string> fused;
    // Loading the model takes a while, and where only weights are dequantized there is nothing to
    // find.
    const bool mayFuse = std::ranges::any_of(plan.layers, [](const LayerPlan& layer) {
        return layer.quantizesInputs() || traitsOf(layer.form).packsBlocks
            || layer.lookup == TableLookup::Blocks;
    });
    for (const Node& node : mayFuse ? runtime.fusedNodes(file, job) : std::vector<Node>()) {
        if (isLayerOperator(node) || floatOperatorOf(node).empty())
            continue;
        const auto named = byName.find(node.name);
        if (const auto at =
                named != byName.end() ? named->second : layerBehind(graph, index, node.output()))
            fused[*at] = node.op;
    }

    std::vector<LayerKernel> kernels;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        if (!plan.layers[i].isQuantized())
            continue;
        // Every form keeps the layer's name for the node that does its arithmetic.
        const auto at = byName.find(layer.id);
        std::string op =
            at != byName.end() && fused.contains(at->second) ? fused.at(at->second) : "float";
        const LayerPlan& planned = plan.layers[i];
        // The optimizer is not asked about subgraphs, where the written operator is the kernel.
        if (layer.isNested && !traitsOf(planned.form).keepsOperator
            && planned.lookup != TableLookup::Codes)
            op = plan.nodes.at(layer.result).kernel;
        kernels.push_back({layer.id, op, op != "float" && planned.quantizesInputs()});
    }
    return kernels;
}

std::map<std::string, std::vector<std::string>> layersByKernel(
    const std::vector<LayerKernel>& kernels)
{
    std::map<std::string, std::vector<std::string>> ids;
    for (const auto& [id, op, onIntegers] : kernels)
        ids[onIntegers ? op + ", on integers" : op].push_back(id);
    return ids;
}

} // namespace quantscope
