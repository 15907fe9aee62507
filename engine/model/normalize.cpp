#include "engine/model/normalize.h"

#include "engine/base/error.h"
#include "engine/model/fold_batch_norm.h"
#include "engine/model/fold_constants.h"
#include "engine/model/graph_index.h"
#include "engine/model/layer.h"
#include "engine/model/unfuse.h"

#include <algorithm>
#include <queue>

namespace quantscope {
namespace {

std::vector<std::string> namesNeeded(const Node& node)
{
    std::vector<std::string> names = capturedNames(node);
    std::ranges::copy_if(node.inputs, std::back_inserter(names),
                         [](const std::string& name) { return !name.empty(); });
    return names;
}

/// Keeps the stored order wherever it is a valid one.
void sortNodes(Graph& graph)
{
    const GraphIndex index(graph);
    std::vector<std::vector<std::size_t>> readers(graph.nodes.size());
    std::vector<std::size_t> waitingFor(graph.nodes.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        for (const std::string& name : namesNeeded(graph.nodes[i])) {
            if (const std::optional<std::size_t> producer = index.producer(name)) {
                readers[*producer].push_back(i);
                ++waitingFor[i];
            }
        }
        if (waitingFor[i] == 0)
            ready.push(i);
    }

    std::vector<Node> sorted;
    while (!ready.empty()) {
        const std::size_t next = ready.top();
        ready.pop();
        sorted.push_back(std::move(graph.nodes[next]));
        for (const std::size_t reader : readers[next]) {
            if (--waitingFor[reader] == 0)
                ready.push(reader);
        }
    }
    for (std::size_t i = 0; i < waitingFor.size(); ++i) {
        if (waitingFor[i] > 0) {
            throw badInput("the graph has a cycle, so ", inQuotes(graph.nodes[i].output()),
                           " can never be computed. Export the model again.");
        }
    }
    graph.nodes = std::move(sorted);
}

/// A layer's id is its node's name, and ONNX Runtime refuses two nodes of one name.
void nameNodes(Graph& graph)
{
    std::unordered_map<std::string, std::size_t> counts;
    for (const Node& node : graph.nodes)
        ++counts[node.name];
    std::vector<Node*> toName;
    for (Node& node : graph.nodes) {
        if (node.name.empty() ? isLayerOperator(node) : counts[node.name] > 1)
            toName.push_back(&node);
    }
    std::erase_if(counts, [](const auto& entry) { return entry.second > 1; });
    for (Node* node : toName) {
        node->name = node->firstOutput();
        while (!counts.emplace(node->name, 1).second)
            node->name += '_';
    }
}

void requireDefinedValues(const Graph& graph)
{
    const GraphIndex index(graph);
    const auto require = [&](const std::string& name) {
        if (!index.producer(name) && index.constant(name) == nullptr
            && std::ranges::count(graph.inputs, name, &ValueInfo::name) == 0
            && std::ranges::count(graph.unparsedInitializers, name) == 0)
            throw badInput("the value ", inQuotes(name),
                           " is read but never defined. Export the model again.");
    };
    for (const Node& node : graph.nodes)
        std::ranges::for_each(namesNeeded(node), require);
    std::ranges::for_each(graph.outputs, require, &ValueInfo::name);
}

/// Exporters spell this default out, and ONNX Runtime's integer kernel knows no such attribute.
void dropUnitDilations(Graph& graph)
{
    for (Node& node : graph.nodes) {
        const auto* dilations = node.attribute<Shape>("dilations");
        if (node.is("AveragePool") && dilations != nullptr
            && std::ranges::count(*dilations, 1) == std::ssize(*dilations))
            std::erase_if(node.attributes,
                          [](const Attribute& each) { return each.name == "dilations"; });
    }
}

} // namespace

void normalize(GraphFile& file)
{
    dropUnitDilations(file.graph);
    Graph& graph = file.graph;
    // From IR version 4 on, an initializer need not be listed as an input.
    file.irVersion = std::max<std::int64_t>(file.irVersion, 4);
    std::unordered_set<std::string> constants(graph.unparsedInitializers.begin(),
                                              graph.unparsedInitializers.end());
    for (const NamedTensor& initializer : graph.initializers)
        constants.insert(initializer.name);
    std::erase_if(graph.inputs,
                  [&](const ValueInfo& input) { return constants.contains(input.name); });

    forEachGraph(graph, [](Graph& each) {
        sortNodes(each);
        nameNodes(each);
    });
    requireDefinedValues(graph);
    makeValueNamesUnique(graph);
    unfuseLayers(file);
    foldConstants(graph);
    foldBatchNorm(graph);
    removeUnusedConstants(graph);
}

} // namespace quantscope
