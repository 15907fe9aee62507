#include "engine/measure/node_times.h"

#include "engine/measure/layer_behind.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace quantscope {
namespace {

/// The optimizer makes its nodes' names and results from those that they replace. So each name is
/// first turned into a tag, "@7@", that holds the node's place in `flattened()`.
GraphFile tagged(GraphFile file)
{
    std::unordered_map<std::string, std::string> tags;
    std::size_t place = 0;
    forEachGraph(file.graph, [&](Graph& graph) {
        for (Node& node : graph.nodes) {
            node.name = concat('@', place++, '@');
            for (std::size_t i = 0; i < node.outputs.size(); ++i) {
                if (!node.outputs[i].empty())
                    tags.emplace(node.outputs[i], concat(node.name, 'v', i));
            }
        }
    });
    const auto rename = [&tags](std::string& name) {
        if (const auto found = tags.find(name); found != tags.end())
            name = found->second;
    };
    forEachGraph(file.graph, [&](Graph& graph) {
        for (Node& node : graph.nodes) {
            std::ranges::for_each(node.inputs, rename);
            std::ranges::for_each(node.outputs, rename);
        }
        for (std::vector<ValueInfo>* declared : {&graph.outputs, &graph.valueInfo})
            std::ranges::for_each(*declared, rename, &ValueInfo::name);
    });
    return file;
}

std::optional<std::size_t> tagIn(std::string_view name, std::size_t nodeCount)
{
    const std::vector<std::string_view> parts = split(name, '@');
    const std::int64_t place = parts.size() > 2 ? parseInteger(parts[1]).value_or(-1) : -1;
    if (place < 0 || std::cmp_greater_equal(place, nodeCount))
        return std::nullopt;
    return place;
}

bool isLayerKernel(const Node& node)
{
    return !floatOperatorOf(node).empty()
        || std::ranges::any_of(std::array{"Conv", "Gemm", "MatMul"}, [&node](const char* word) {
               return node.op.find(word) != std::string::npos;
           });
}

/// For each kernel, the place in `flat` of the node that it stands for, if that can be told.
std::vector<std::optional<std::size_t>> sourcesOf(const std::vector<RecordedKernel>& kernels,
                                                  const Graph& flat)
{
    const GraphIndex index(flat);
    std::vector<std::optional<std::size_t>> sources(kernels.size());
    std::unordered_map<std::string, std::size_t> makers;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const Node& node = kernels[i].node;
        std::optional<std::size_t> source = tagIn(node.name, flat.nodes.size());
        source = source ? source : tagIn(node.firstOutput(), flat.nodes.size());
        if (source && isLayerKernel(node))
            source = layerBehind(flat, index, flat.nodes[*source].firstOutput()).value_or(*source);
        // A change back from the CPU's own layout takes over the result of the kernel before it.
        if (const auto maker = makers.find(node.input(0));
            maker != makers.end() && (!source || node.op == "ReorderOutput"))
            source = maker->second;
        sources[i] = source;
        for (const std::string& output : node.outputs) {
            if (source)
                makers.emplace(output, *source);
        }
    }
    // What is left prepares an input of the model, and belongs with its reader.
    std::unordered_map<std::string, std::optional<std::size_t>> readers;
    for (std::size_t i = kernels.size(); i-- > 0;) {
        sources[i] = sources[i] ? sources[i] : readers[kernels[i].node.firstOutput()];
        for (const std::string& input : kernels[i].node.inputs)
            readers[input] = sources[i];
    }
    return sources;
}

/// The kernels that have run for one node of the float model.
struct NodeKernels {
    double milliseconds = 0;
    std::map<std::string, double> byOperator;
    std::string own; ///< The one that does a layer's arithmetic.

    /// The layer's own first, and then the slowest first.
    [[nodiscard]] std::vector<std::string> operators() const
    {
        const auto keys = std::views::keys(byOperator);
        std::vector<std::string> sorted(keys.begin(), keys.end());
        std::ranges::stable_sort(sorted, std::greater(), [this](const std::string& op) {
            return std::pair(op == own, byOperator.at(op));
        });
        return sorted;
    }
};

/// Adds to `found`, by the first output of the float model's node. Without `origins`, `graph` is of
/// that model.
void addKernels(KernelRecorder& recorder, const Graph& graph, const OriginMap* origins, double runs,
                std::unordered_map<std::string, NodeKernels>& found)
{
    const std::vector<RecordedKernel> kernels = recorder.finish();
    const Graph flat = flattened(graph);
    const std::vector<std::optional<std::size_t>> sources = sourcesOf(kernels, flat);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const auto& [node, milliseconds] = kernels[i];
        const std::optional<std::size_t>& source = sources[i];
        const std::string result = source ? flat.nodes[*source].firstOutput() : "";
        NodeKernels& entry =
            found[origins != nullptr && origins->contains(result) ? origins->at(result) : result];
        entry.milliseconds += runs * milliseconds;
        entry.byOperator[node.op] += runs * milliseconds;
        // A rotation's product comes before the layer's own, and a lookup of scales after it.
        if (isLayerKernel(node) && (entry.own.empty() || !node.is("Gather")))
            entry.own = node.op;
    }
}

NodeTime nodeTimeOf(std::string id, std::string op, const NodeKernels& before,
                    const NodeKernels& after)
{
    NodeTime time{std::move(id), std::move(op), before.milliseconds, after.milliseconds};
    if (!before.byOperator.empty())
        time.floatKernel = before.operators().front();
    if (const std::vector<std::string> operators = after.operators(); !operators.empty()) {
        time.kernel = operators.front();
        time.extras.assign(operators.begin() + 1, operators.end());
    }
    return time;
}

} // namespace

std::string NodeTime::kernels() const
{
    return extras.empty() ? kernel : concat(kernel, " with ", listOf(extras, 3));
}

std::vector<NodeTime> measureNodeTimes(const Runtime& runtime, const Model& model,
                                       const std::vector<ProfiledGraph>& graphs,
                                       const OriginMap& origins, const Job& job)
{
    job.report("Profiling both models");
    std::unordered_map<std::string, NodeKernels> before;
    std::unordered_map<std::string, NodeKernels> after;
    for (const auto& [inFloat, quantized, inputs, runs] : graphs) {
        const auto reference = runtime.record(tagged(inFloat), job);
        const auto candidate = runtime.record(tagged(quantized), job);
        double spent = 0;
        for (int round = 0; round < 15 && spent < (round < 5 ? 4000 : 250); ++round) {
            spent += reference->run(inputs, job);
            spent += candidate->run(inputs, job);
        }
        addKernels(*reference, inFloat.graph, nullptr, runs, before);
        addKernels(*candidate, quantized.graph, &origins, runs, after);
    }

    std::unordered_map<std::string, std::string> layerIds;
    for (const Layer& layer : model.layers())
        layerIds.emplace(layer.result, layer.id);
    std::vector<NodeTime> times;
    const auto add = [&](const std::string& result, const std::string& id, const std::string& op) {
        if (layerIds.contains(result) || before.contains(result) || after.contains(result))
            times.push_back(nodeTimeOf(id, op, before[result], after[result]));
        before.erase(result);
        after.erase(result);
    };
    forEachNode(model.graph(), [&](const Node& node, const NodePlace& place) {
        const std::string& result = node.firstOutput();
        const auto layer = layerIds.find(result);
        add(result,
            layer != layerIds.end() ? layer->second
                                    : place.scope + (node.name.empty() ? result : node.name),
            node.op);
    });
    // A decoder's cached steps have nodes that the joined graph holds under other names.
    NodeKernels restBefore;
    NodeKernels restAfter;
    for (const auto& [all, rest] :
         {std::pair(&before, &restBefore), std::pair(&after, &restAfter)}) {
        for (const auto& [result, kernels] : *all) {
            rest->milliseconds += kernels.milliseconds;
            for (const auto& [op, milliseconds] : kernels.byOperator)
                rest->byOperator[op] += milliseconds;
        }
    }
    if (!restBefore.byOperator.empty() || !restAfter.byOperator.empty())
        times.push_back(nodeTimeOf("(the runtime's own)", "", restBefore, restAfter));
    return times;
}

std::string describeAddedTime(std::vector<NodeTime> nodes)
{
    std::erase_if(nodes, [](const NodeTime& node) { return node.addedMs() <= 0; });
    std::ranges::stable_sort(nodes, std::greater(), &NodeTime::addedMs);
    std::vector<std::string> worst;
    for (const NodeTime& node : nodes | std::views::take(3))
        worst.push_back(concat(inQuotes(node.id), " (", formatBrief(node.addedMs()),
                               " ms more, as ", node.kernels(), ')'));
    return worst.empty() ? "" : concat("The most time is added at ", listOf(worst), '.');
}

} // namespace quantscope
