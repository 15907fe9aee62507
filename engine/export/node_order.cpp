#include "engine/export/node_order.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

namespace quantscope {
namespace {

using Names = std::unordered_set<std::string>;

void reorder(Graph& graph, Names constants)
{
    for (const NamedTensor& initializer : graph.initializers)
        constants.insert(initializer.name);
    const auto isConstant = [&](const std::string& name) {
        return name.empty() || constants.contains(name);
    };
    std::vector<Node> first;
    std::vector<Node> others;
    for (Node& node : graph.nodes) {
        if (node.subgraphs.empty() && std::ranges::all_of(node.inputs, isConstant)) {
            constants.insert(node.outputs.begin(), node.outputs.end());
            first.push_back(std::move(node));
        } else {
            for (Graph& subgraph : node.subgraphs)
                reorder(subgraph, constants);
            others.push_back(std::move(node));
        }
    }
    std::ranges::move(others, std::back_inserter(first));
    graph.nodes = std::move(first);
}

} // namespace

void putWeightsFirst(Graph& graph)
{
    reorder(graph, {});
}

} // namespace quantscope
