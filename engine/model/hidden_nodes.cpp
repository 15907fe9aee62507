#include "engine/model/hidden_nodes.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr const char* hidingDomain = "quantscope.unconverted";
constexpr const char* standInOperator = "QuantScopeStandIn";

bool isSparseConstant(const Node& node)
{
    return node.is("Constant")
        && std::ranges::count(node.attributes, "sparse_value", &Attribute::name) > 0;
}

} // namespace

void hideOperators(GraphFile& file, const std::function<bool(const Node&)>& isHidden)
{
    forEachGraph(file.graph, [&](Graph& graph) {
        for (Node& node : graph.nodes) {
            if (node.domain.empty() && isHidden(node)) {
                node.domain = hidingDomain;
                file.opsets.emplace(hidingDomain, 1);
            }
        }
    });
}

HiddenNodes::HiddenNodes(GraphFile& file)
{
    forEachGraph(file.graph, [this](Graph& graph) {
        for (Node& node : graph.nodes) {
            if (isSparseConstant(node))
                m_taken.push_back({.nodes = {std::exchange(node, standIn(node.outputs))}});
        }
        if (graph.unparsedInitializers.empty())
            return;
        graph.nodes.insert(graph.nodes.begin(), standIn(graph.unparsedInitializers));
        m_taken.push_back({.unparsedInitializers = std::exchange(graph.unparsedInitializers, {}),
                           .unparsed = std::exchange(graph.unparsed, {})});
    });
    hideOperators(file, [opset = static_cast<int>(file.opset())](const Node& node) {
        return onnx::OpSchemaRegistry::Schema(node.op, opset) == nullptr;
    });
}

Node HiddenNodes::standIn(std::vector<std::string> names) const
{
    return {standInOperator, {}, std::move(names), {{"place", std::ssize(m_taken)}}};
}

Graph HiddenNodes::restoredIn(Graph graph) const
{
    forEachGraph(graph, [this](Graph& each) {
        for (Node& node : each.nodes) {
            node.domain = node.domain == hidingDomain ? "" : node.domain;
            if (!node.is(standInOperator))
                continue;
            const Graph& taken = m_taken.at(node.attributeOr<std::int64_t>("place", 0));
            if (taken.nodes.empty()) {
                each.unparsedInitializers = taken.unparsedInitializers;
                each.unparsed = taken.unparsed;
            } else {
                node = taken.nodes.front();
            }
        }
        std::erase_if(each.nodes, [](const Node& node) { return node.is(standInOperator); });
    });
    return graph;
}

std::unordered_set<std::string> sparseConstantsOf(const Graph& graph)
{
    std::unordered_set<std::string> names;
    forEachGraph(graph, [&](const Graph& each) {
        if (onnx::GraphProto proto; proto.ParseFromString(each.unparsed)) {
            for (const onnx::SparseTensorProto& sparse : proto.sparse_initializer())
                names.emplace(sparse.values().name());
        }
        for (const Node& node : each.nodes) {
            if (isSparseConstant(node))
                names.insert(node.output());
        }
    });
    return names;
}

} // namespace quantscope
