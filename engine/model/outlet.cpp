#include "engine/model/outlet.h"

#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {

bool commutesWithRounding(const Node& node)
{
    return node.outputs.size() == 1 && operatorOf(node).passesCodes;
}

Outlet outletOf(const Graph& graph, const GraphIndex& index, std::size_t node)
{
    Outlet outlet{node, {graph.nodes[node].firstOutput()}};
    for (auto use = index.soleUse(outlet.end());
         use && use->input == 0 && commutesWithRounding(graph.nodes[use->node]);
         use = index.soleUse(outlet.end()))
        outlet.values.push_back(graph.nodes[use->node].output());
    return outlet;
}

std::vector<Outlet> traceOutlets(const Graph& graph, const GraphIndex& index,
                                 const std::vector<Layer>& layers,
                                 const std::function<bool(const Node&)>& joins)
{
    std::vector<Outlet> outlets;
    std::unordered_set<std::string> ends;
    const auto isEnd = [&](const std::string& name) { return ends.contains(name); };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        const OperatorInfo& info = operatorOf(node);
        const bool isLayer =
            info.isLayer() && std::ranges::binary_search(layers, i, {}, &Layer::node);
        if (!isLayer && !(joins(node) && std::ranges::all_of(node.inputs, isEnd)))
            continue;
        outlets.push_back(outletOf(graph, index, i));
        if (info.kind != LayerKind::Lookup)
            ends.insert(outlets.back().end());
    }
    return outlets;
}

} // namespace quantscope
