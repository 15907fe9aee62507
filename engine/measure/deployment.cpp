#include "engine/measure/deployment.h"

#include <algorithm>
#include <chrono>

namespace quantscope {
namespace {

constexpr double timingBudgetMs = 200;
constexpr std::size_t minRuns = 3;
constexpr std::size_t maxRuns = 51;

/// The layer's own node, or the operator that stands for it, from a value at most `steps` nodes
/// after it.
std::optional<std::size_t> kernelBehind(const Graph& graph, const GraphIndex& index,
                                        const std::string& value, int steps = 6)
{
    const std::optional<std::size_t> at = index.producer(value);
    if (!at || !floatOperatorOf(graph.nodes[*at]).empty())
        return at;
    for (const std::string& input : graph.nodes[*at].inputs) {
        if (const auto found =
                steps > 0 ? kernelBehind(graph, index, input, steps - 1) : std::nullopt)
            return found;
    }
    return std::nullopt;
}

double median(std::vector<double> times)
{
    const auto middle = times.begin() + (std::ssize(times) / 2);
    std::ranges::nth_element(times, middle);
    return *middle;
}

} // namespace

std::vector<LayerKernel> findKernels(const Model& model, const Plan& plan, const GraphFile& file)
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
        return layer.quantizesInputs() || layer.form == Form::NBits;
    });
    for (const Node& node : mayFuse ? fusedNodes(file) : std::vector<Node>()) {
        if (isLayerOperator(node) || floatOperatorOf(node).empty())
            continue;
        const auto named = byName.find(node.name);
        if (const auto at =
                named != byName.end() ? named->second : kernelBehind(graph, index, node.output()))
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
        if (layer.isNested && plan.layers[i].form == Form::NBits)
            op = "MatMulNBits";
        kernels.push_back({layer.id, op, op != "float" && op != "MatMulNBits"});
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

Latency measureLatency(const Model& model, const Session& reference, const Session& candidate,
                       const SampleSource& source, const Job& job)
{
    job.report("Timing both models");
    const Feed feed = source.read()();
    std::vector<std::string> outputs;
    for (const ValueInfo& output : model.graph().outputs) {
        if (const DType type = reference.outputType(output.name); bitWidth(type) > 0)
            outputs.push_back(output.name);
    }
    if (outputs.empty())
        return {};
    std::array<std::vector<double>, 2> times;
    double spent = 0;
    while (times[0].size() < minRuns || (times[0].size() < maxRuns && spent < timingBudgetMs)) {
        for (std::size_t which = 0; which < times.size(); ++which) {
            const auto start = std::chrono::steady_clock::now();
            static_cast<void>((which == 0 ? reference : candidate).run(feed.inputs, outputs, job));
            times.at(which).push_back(
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                    .count());
            spent += times.at(which).back();
        }
    }
    return {median(times[0]), median(times[1])};
}

} // namespace quantscope
