#include "engine/model/outlet.h"

#include <algorithm>

namespace quantscope {
namespace {

Outlet follow(const Graph& graph, const GraphIndex& index, std::size_t node)
{
    Outlet outlet{node, {graph.nodes[node].firstOutput()}};
    for (auto use = index.soleUse(outlet.end());
         use && use->input == 0 && commutesWithRounding(graph.nodes[use->node]);
         use = index.soleUse(outlet.end()))
        outlet.values.push_back(graph.nodes[use->node].output());
    return outlet;
}

} // namespace

bool commutesWithRounding(const Node& node)
{
    return node.outputs.size() == 1
        && node.isAnyOf(
            {"Relu", "Clip", "MaxPool", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"});
}

bool isIrregularPool(const Node& node)
{
    return node.is("AveragePool")
        && (node.attribute<Shape>("dilations") != nullptr
            || node.attributeOr<std::int64_t>("ceil_mode", 0) != 0);
}

std::vector<Outlet> findOutlets(const Graph& graph, const GraphIndex& index,
                                const std::vector<Layer>& layers)
{
    std::vector<Outlet> outlets;
    std::unordered_set<std::string> ends;
    const auto isEnd = [&](const std::string& name) { return ends.contains(name); };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        const bool joins = node.isAnyOf({"Add", "AveragePool", "GlobalAveragePool"})
            && !isIrregularPool(node) && std::ranges::all_of(node.inputs, isEnd);
        if (!joins
            && !(isLayerOperator(node) && std::ranges::binary_search(layers, i, {}, &Layer::node)))
            continue;
        outlets.push_back(follow(graph, index, i));
        if (!node.is("Gather"))
            ends.insert(outlets.back().end());
    }
    return outlets;
}

} // namespace quantscope
