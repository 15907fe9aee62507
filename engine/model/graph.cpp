#include "engine/model/graph.h"

#include "engine/base/text.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

namespace quantscope {
namespace {

const std::string& nameAt(const std::vector<std::string>& names, std::size_t index)
{
    static const std::string none;
    return index < names.size() ? names[index] : none;
}

template <typename GraphType, typename Visitor>
void visitGraphs(GraphType& graph, const Visitor& visit)
{
    visit(graph);
    for (auto& node : graph.nodes) {
        for (auto& subgraph : node.subgraphs)
            visitGraphs(subgraph, visit);
    }
}

void visitNodes(const Node& node, const NodePlace& place,
                const std::function<void(const Node&, const NodePlace&)>& visit)
{
    visit(node, place);
    for (const Graph& subgraph : node.subgraphs) {
        const NodePlace inside{place.outermost,
                               concat(place.scope,
                                      node.name.empty() ? node.firstOutput() : node.name, '/',
                                      subgraph.attributeName, '/')};
        for (const Node& inner : subgraph.nodes)
            visitNodes(inner, inside, visit);
    }
}

/// Every value that the graph's nodes and outputs read, wherever it is defined.
std::unordered_set<std::string> namesRead(const Graph& graph)
{
    std::unordered_set<std::string> names;
    for (const Node& node : graph.nodes) {
        names.insert(node.inputs.begin(), node.inputs.end());
        for (std::string& name : capturedNames(node))
            names.insert(std::move(name));
    }
    for (const ValueInfo& output : graph.outputs)
        names.insert(output.name);
    names.erase("");
    return names;
}

} // namespace

bool Node::isAnyOf(std::initializer_list<std::string_view> types) const
{
    return domain.empty() && std::ranges::find(types, op) != types.end();
}

const std::string& Node::input(std::size_t index) const
{
    return nameAt(inputs, index);
}

const std::string& Node::output(std::size_t index) const
{
    return nameAt(outputs, index);
}

const std::string& Node::firstOutput() const
{
    return output(std::ranges::find_if_not(outputs, &std::string::empty) - outputs.begin());
}

void Node::setAttribute(const std::string& key, Attribute::Value value)
{
    std::erase_if(attributes, [&](const Attribute& old) { return old.name == key; });
    attributes.push_back({key, std::move(value), {}});
}

std::string describeType(const ValueInfo& info)
{
    if (!info.shape)
        return concat(nameOf(info.dtype), " of any shape");
    std::vector<std::string> lengths;
    for (const std::int64_t length : *info.shape)
        lengths.push_back(length == ValueInfo::anyLength ? "?" : std::to_string(length));
    return concat(nameOf(info.dtype), " [", listOf(lengths, lengths.size()), ']');
}

void forEachGraph(Graph& graph, const std::function<void(Graph&)>& visit)
{
    visitGraphs(graph, visit);
}

void forEachGraph(const Graph& graph, const std::function<void(const Graph&)>& visit)
{
    visitGraphs(graph, visit);
}

void forEachNode(const Graph& graph,
                 const std::function<void(const Node&, const NodePlace&)>& visit)
{
    for (std::size_t i = 0; i < graph.nodes.size(); ++i)
        visitNodes(graph.nodes[i], {i, {}}, visit);
}

std::vector<std::string> capturedNames(const Node& node)
{
    std::set<std::string> captured;
    for (const Graph& graph : node.subgraphs) {
        std::unordered_set<std::string> names = namesRead(graph);
        for (const ValueInfo& input : graph.inputs)
            names.erase(input.name);
        for (const NamedTensor& initializer : graph.initializers)
            names.erase(initializer.name);
        for (const std::string& name : graph.unparsedInitializers)
            names.erase(name);
        for (const Node& inner : graph.nodes) {
            for (const std::string& output : inner.outputs)
                names.erase(output);
        }
        captured.insert(names.begin(), names.end());
    }
    return {captured.begin(), captured.end()};
}

void removeDeadNodes(Graph& graph)
{
    std::unordered_set<std::string> needed;
    for (const ValueInfo& output : graph.outputs)
        needed.insert(output.name);
    std::vector<Node> kept;
    for (Node& node : graph.nodes | std::views::reverse) {
        if (std::ranges::none_of(node.outputs, [&](const std::string& name) {
                return !name.empty() && needed.contains(name);
            }))
            continue;
        needed.insert(node.inputs.begin(), node.inputs.end());
        std::ranges::move(capturedNames(node), std::inserter(needed, needed.end()));
        kept.push_back(std::move(node));
    }
    std::ranges::reverse(kept);
    graph.nodes = std::move(kept);
}

void removeUnusedConstants(Graph& graph)
{
    const std::unordered_set<std::string> read = namesRead(graph);
    const auto isUnread = [&](const auto& value) { return !read.contains(value.name); };
    std::erase_if(graph.initializers, isUnread);
    std::erase_if(graph.valueInfo, isUnread);
}

Graph flattened(const Graph& graph)
{
    Graph flat;
    forEachGraph(graph, [&flat](const Graph& each) {
        std::ranges::copy(each.nodes, std::back_inserter(flat.nodes));
        std::ranges::copy(each.initializers, std::back_inserter(flat.initializers));
        std::ranges::copy(each.outputs, std::back_inserter(flat.outputs));
    });
    for (Node& node : flat.nodes)
        node.subgraphs.clear();
    return flat;
}

} // namespace quantscope
