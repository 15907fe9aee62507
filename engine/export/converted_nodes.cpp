#include "engine/export/converted_nodes.h"

#include <ranges>

namespace quantscope {
namespace {

std::vector<const Node*> allNodesOf(const Graph& graph)
{
    std::vector<const Node*> nodes;
    forEachNode(graph,
                [&](const Node& node, const NodePlace& /*place*/) { nodes.push_back(&node); });
    return nodes;
}

std::unordered_map<std::string, std::string> operatorsByResult(
    const std::vector<const Node*>& nodes)
{
    std::unordered_map<std::string, std::string> operators;
    for (const Node* node : nodes)
        operators.emplace(node->firstOutput(), node->op);
    return operators;
}

} // namespace

ConvertedNodes findConvertedNodes(const Graph& source, const Graph& converted)
{
    const std::vector<const Node*> before = allNodesOf(source);
    const std::vector<const Node*> after = allNodesOf(converted);
    const std::unordered_map<std::string, std::string> known = operatorsByResult(before);
    const std::unordered_map<std::string, std::string> kept = operatorsByResult(after);
    // A node that was replaced is recognized by its first input.
    std::unordered_map<std::string, std::string> replaced;
    for (const Node* node : before) {
        if (!kept.contains(node->firstOutput()))
            replaced.emplace(node->input(0), node->firstOutput());
    }

    // Any other new node belongs with the node that reads its result.
    std::unordered_map<std::string, std::string> readers;
    ConvertedNodes found;
    for (const Node* node : after | std::views::reverse) {
        const std::string& result = node->firstOutput();
        ConvertedNode entry{result};
        const auto old = known.contains(result) ? replaced.end() : replaced.find(node->input(0));
        if (old != replaced.end()) {
            entry.origin = old->second;
        } else {
            entry.origin = known.contains(result) ? result : readers[result];
            entry.isSuccessor = known.contains(entry.origin) && known.at(entry.origin) == node->op;
        }
        for (const std::string& input : node->inputs)
            readers[input] = entry.origin;
        if (entry.origin != result || !entry.isSuccessor)
            found.emplace(result, std::move(entry));
    }
    return found;
}

} // namespace quantscope
