// A layer feeds a Sin, Cos, Log or ReduceLogSum if no activation function or normalization lies
// between them. A network with Sin as its activation should still be quantized, so such layers are
// marked only if they hold less than:
//
// - a tenth of the weights, which also goes for a whole small network that serves nothing else;
// - half, if their results serve nothing else;
// - all, if they are a front end among the first four layers that feeds a Log.
#include "engine/model/feeding_layers.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace quantscope {
namespace {

/// Of the model's weights, the share that may stay float for layers whose results serve nothing
/// else, and for all feeding layers together.
constexpr double dedicatedShare = 0.5;
constexpr double anyShare = 0.1;

/// A pre-emphasis filter, the two halves of a Fourier basis, and a filter bank.
constexpr std::size_t mostLayersOfFrontEnd = 4;

/// Layers by their places, each with the operator that it feeds.
using FeedingLayers = std::map<std::size_t, std::string>;

/// "Sin", "Cos" or "Log" if the node computes that function; otherwise empty.
std::string_view magnifierIn(const Node& node)
{
    if (node.is("ReduceLogSum"))
        return "Log";
    return node.isAnyOf({"Sin", "Cos", "Log"}) ? std::string_view(node.op) : "";
}

bool needsExactInput(const Node& node)
{
    return !magnifierIn(node).empty();
}

/// The logarithm of such a result is no more sensitive than the node's input is.
bool isExponential(const Node& node)
{
    return node.isAnyOf({"Exp", "Softmax", "Sigmoid", "Softplus"});
}

/// Between two layers, such a node shows that the earlier one belongs to the network proper.
bool separatesLayers(const Node& node)
{
    return isExponential(node) || needsExactInput(node) || node.op.ends_with("Normalization")
        || node.op.ends_with("Gelu") || node.op.ends_with("Relu")
        || operatorOf(node).kind == LayerKind::Recurrent
        || node.isAnyOf(
            {"Erf", "Tanh", "Elu", "Selu", "Celu", "Mish", "Swish", "HardSwish", "HardSigmoid"});
}

/// Adds a node for each value that enters or leaves one of the node's subgraphs, which reads all
/// that the value may be. ONNX pairs these lists from their ends, and the states from their starts.
void linkSubgraphs(const Node& node, std::vector<Node>& links)
{
    std::map<std::string, std::vector<std::string>> sources;
    for (const Graph& body : node.subgraphs) {
        const std::vector<ValueInfo>& ins = body.inputs;
        const std::vector<ValueInfo>& outs = body.outputs;
        for (std::size_t i = 1; i <= std::min(ins.size(), node.inputs.size()); ++i)
            sources[ins[ins.size() - i].name].push_back(node.inputs[node.inputs.size() - i]);
        for (std::size_t i = 1; i <= std::min(outs.size(), node.outputs.size()); ++i)
            sources[node.outputs[node.outputs.size() - i]].push_back(outs[outs.size() - i].name);
        const std::size_t first = node.is("Loop") ? 1 : 0; // The number of the step is no state.
        const std::int64_t end = std::ssize(ins)
            - node.attributeOr<std::int64_t>("num_scan_inputs", first > 0 ? 0 : std::ssize(ins));
        for (std::size_t i = first; std::cmp_less(i, end) && i < ins.size(); ++i) {
            if (i - first < outs.size())
                sources[ins[i].name].push_back(outs[i - first].name);
        }
    }
    for (auto& [value, inputs] : sources)
        links.push_back({"Sum", std::move(inputs), {value}});
}

/// The graph with its subgraphs in it. The links come first, so that an index finds them, and not
/// an If or a Loop, as the producers of their values.
Graph joinedWithSubgraphs(const Graph& graph)
{
    std::vector<Node> links;
    forEachNode(graph,
                [&](const Node& node, const NodePlace& /*place*/) { linkSubgraphs(node, links); });
    Graph flat = flattened(graph);
    flat.nodes.insert(flat.nodes.begin(), links.begin(), links.end());
    return flat;
}

/// Follows values back to the nodes that they are computed from, in and out of subgraphs too.
class FeedTracer {
public:
    FeedTracer(const Graph& graph, const std::vector<Layer>& layers)
        : m_graph(joinedWithSubgraphs(graph))
        , m_index(m_graph)
    {
        for (std::size_t i = 0; i < layers.size(); ++i)
            m_layers.emplace(layers[i].result, i);
    }

    /// The last layers before such an operator, and the earlier ones as far back as a node that
    /// `stopsAt` picks.
    [[nodiscard]] FeedingLayers feedingLayers(bool (*stopsAt)(const Node&)) const
    {
        FeedingLayers found;
        for (const std::string_view op : {"Log", "Sin", "Cos"}) {
            std::vector<std::string> inputs;
            for (const Node& node : m_graph.nodes) {
                if (magnifierIn(node) == op)
                    inputs.push_back(node.input(0));
            }
            std::vector<std::string> nearest;
            walkBack(inputs, [&](const Node& node) {
                if (!m_layers.contains(node.firstOutput()))
                    return op != "Log" || !isExponential(node);
                nearest.push_back(node.firstOutput());
                return false;
            });
            walkBack(nearest, [&](const Node& node) {
                if (const auto layer = m_layers.find(node.firstOutput()); layer != m_layers.end())
                    found.emplace(layer->second, op);
                return !stopsAt(node);
            });
        }
        return found;
    }

    /// Whether the layer comes before the network proper: only a few layers precede it, and nothing
    /// separates them.
    [[nodiscard]] bool isInFrontEnd(const Layer& layer) const
    {
        std::size_t count = 0;
        std::vector<std::string> separated;
        walkBack({layer.result}, [&](const Node& node) {
            count += m_layers.count(node.firstOutput());
            if (separatesLayers(node))
                separated.push_back(node.firstOutput());
            return count <= mostLayersOfFrontEnd && !separatesLayers(node);
        });
        bool isFirst = count <= mostLayersOfFrontEnd;
        walkBack(separated, [&](const Node& node) {
            isFirst = isFirst && !m_layers.contains(node.firstOutput());
            return isFirst;
        });
        return isFirst;
    }

    /// The places of the layers whose results reach `outputs` without passing such an operator.
    [[nodiscard]] std::set<std::size_t> layersBehind(const std::vector<std::string>& outputs) const
    {
        std::set<std::size_t> found;
        walkBack(outputs, [&](const Node& node) {
            if (const auto layer = m_layers.find(node.firstOutput()); layer != m_layers.end())
                found.insert(layer->second);
            return !needsExactInput(node);
        });
        return found;
    }

private:
    /// Visits each node once, and goes on to its inputs if `visit` returns true.
    void walkBack(std::vector<std::string> values,
                  const std::function<bool(const Node&)>& visit) const
    {
        std::vector<bool> isSeen(m_graph.nodes.size());
        while (!values.empty()) {
            const std::optional<std::size_t> place = m_index.producer(values.back());
            values.pop_back();
            if (!place || isSeen[*place])
                continue;
            isSeen[*place] = true;
            const Node& node = m_graph.nodes[*place];
            if (operatorOf(node).readsOnlyShape || !visit(node))
                continue;
            // The indices of a Gather are exact, whatever made them.
            const std::ptrdiff_t count = node.is("Gather") ? 1 : std::ssize(node.inputs);
            std::ranges::copy(node.inputs | std::views::take(count), std::back_inserter(values));
        }
    }

    Graph m_graph;
    GraphIndex m_index;
    std::unordered_map<std::string, std::size_t> m_layers;
};

} // namespace

void markFeedingLayers(const Graph& graph, std::vector<Layer>& layers)
{
    bool isNeeded = false;
    forEachGraph(graph, [&](const Graph& each) {
        isNeeded = isNeeded || std::ranges::any_of(each.nodes, needsExactInput);
    });
    if (!isNeeded)
        return;

    double allBytes = 0;
    for (const Layer& layer : layers)
        allBytes += static_cast<double>(layer.weightBytes());
    const auto markBelow = [&](double share, FeedingLayers feeding, const auto& counts) {
        std::erase_if(feeding, [&](const auto& entry) { return !counts(entry.first); });
        double bytes = 0;
        for (const auto& [place, op] : feeding)
            bytes += static_cast<double>(layers[place].weightBytes());
        if (bytes >= share * allBytes)
            return;
        for (const auto& [place, op] : feeding)
            layers[place].feeds = op;
    };

    const FeedTracer tracer(graph, layers);
    std::vector<std::string> outputs(graph.outputs.size());
    std::ranges::transform(graph.outputs, outputs.begin(), &ValueInfo::name);
    const std::set<std::size_t> serving = tracer.layersBehind(outputs);
    const auto isDedicated = [&](std::size_t place) { return !serving.contains(place); };
    const auto isInFront = [&](std::size_t place) { return tracer.isInFrontEnd(layers[place]); };
    markBelow(anyShare, tracer.feedingLayers(needsExactInput), isDedicated);

    const FeedingLayers near = tracer.feedingLayers(separatesLayers);
    markBelow(anyShare, near, [](std::size_t /*place*/) { return true; });
    markBelow(dedicatedShare, near, isDedicated);
    markBelow(anyShare, near, isInFront);
    // A Fourier basis can outweigh the small network that listens to it.
    markBelow(1, near,
              [&](std::size_t place) { return near.at(place) == "Log" && isInFront(place); });
}

} // namespace quantscope
