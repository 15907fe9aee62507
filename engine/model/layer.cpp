#include "engine/model/layer.h"

#include "engine/base/text.h"
#include "engine/model/feeding_layers.h"
#include "engine/model/grouped_weights.h"
#include "engine/model/operators.h"
#include "engine/model/outlet.h"

#include <algorithm>

namespace quantscope {
namespace {

/// The axes counted from the front; nothing if the weight is of a rank that the operator refuses.
std::optional<TensorAxes> fitAxes(const Node& node, TensorAxes axes, const Tensor& weight)
{
    const auto rank = static_cast<std::int64_t>(weight.rank());
    if (rank == 1 && operatorOf(node).kind == LayerKind::MatMul)
        return TensorAxes{std::nullopt, 0};
    const auto fromFront = [rank](std::int64_t axis) { return axis < 0 ? axis + rank : axis; };
    const std::int64_t channel = fromFront(axes.channel.value_or(0));
    const std::int64_t reduction = fromFront(axes.reduction);
    if (rank < 2 || channel < 0 || channel >= rank)
        return std::nullopt;
    return TensorAxes{channel, reduction == channel ? 0 : reduction};
}

/// Values that are the same in every run, initializers included.
std::unordered_set<std::string> constantValues(const Graph& graph)
{
    std::unordered_set<std::string> names(graph.unparsedInitializers.begin(),
                                          graph.unparsedInitializers.end());
    for (const NamedTensor& initializer : graph.initializers)
        names.insert(initializer.name);
    for (const Node& node : graph.nodes) {
        const auto isConstant = [&](const std::string& name) {
            return name.empty() || names.contains(name);
        };
        if (node.subgraphs.empty() && std::ranges::all_of(node.inputs, isConstant))
            names.insert(node.outputs.begin(), node.outputs.end());
    }
    return names;
}

class LayerFinder {
public:
    LayerFinder(const Graph& graph, const GraphIndex& index,
                const std::unordered_map<std::string, DType>& types)
        : m_index(index)
        , m_types(types)
        , m_constants(constantValues(graph))
    {
    }

    [[nodiscard]] std::optional<Layer> layerOf(const Node& node, const NodePlace& place) const
    {
        if (!isLayerOperator(node) || node.firstOutput().empty())
            return std::nullopt;
        Layer layer{.id = place.scope + node.name,
                    .op = node.op,
                    .node = place.outermost,
                    .isNested = !place.scope.empty(),
                    .result = node.firstOutput(),
                    .output = node.firstOutput()};
        for (const Operand& operand : operatorOf(node).operands(node)) {
            if (!addOperand(node, operand, layer))
                return std::nullopt;
        }
        if (layer.isNested || operatorOf(node).kind == LayerKind::Recurrent) {
            if (layer.activations.size() == 1)
                layer.hiddenInput = layer.activations.front();
            if (operatorOf(node).kind == LayerKind::Recurrent)
                layer.hiddenInput = {.name = node.input(0)};
            layer.activations.clear();
        }
        const bool hasOperands = !layer.weights.empty() || !layer.activations.empty();
        return hasOperands && isQuantizable(layer.dtype) ? std::optional(std::move(layer))
                                                         : std::nullopt;
    }

private:
    bool addOperand(const Node& node, const Operand& operand, Layer& layer) const
    {
        const std::string& name = node.input(operand.input);
        if (const Tensor* weight = m_index.constant(name)) {
            const auto axes =
                operand.asWeight ? fitAxes(node, *operand.asWeight, *weight) : std::nullopt;
            if (!axes || weight->size() == 0)
                return false;
            layer.dtype = weight->dtype();
            layer.weights.push_back(byOutputChannel(node, {name, operand.input, *weight, *axes}));
            return true;
        }
        if (!operand.asActivation || name.empty() || m_constants.contains(name))
            return false;
        if (const auto type = m_types.find(name); type != m_types.end())
            layer.dtype = type->second;
        layer.activations.push_back({name, operand.input, *operand.asActivation});
        return true;
    }

    const GraphIndex& m_index;
    const std::unordered_map<std::string, DType>& m_types;
    std::unordered_set<std::string> m_constants;
};

/// A node that carries on from several layers belongs to the last of them.
void listResults(const Graph& graph, const GraphIndex& index, std::vector<Layer>& layers)
{
    std::unordered_map<std::string, std::size_t> owners;
    const auto runsOnCodes = [](const Node& node) { return operatorOf(node).runsOnCodes; };
    for (const Outlet& outlet : traceOutlets(graph, index, layers, runsOnCodes)) {
        const Node& node = graph.nodes[outlet.node];
        std::size_t owner = 0;
        if (operatorOf(node).isLayer())
            owner =
                std::ranges::lower_bound(layers, outlet.node, {}, &Layer::node) - layers.begin();
        for (const std::string& input : node.inputs)
            owner = std::max(owner, owners.contains(input) ? owners.at(input) : 0);
        owners.emplace(outlet.end(), owner);
        layers[owner].results.push_back({outlet.end(), 0, operatorOf(node).resultChannelAxis});
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const std::optional<GraphIndex::Use> use = index.soleUse(layers[i].result);
        if (!use || !graph.nodes[use->node].is("Add"))
            continue;
        const std::string& shortcut = graph.nodes[use->node].input(1 - use->input);
        if (index.constant(shortcut) == nullptr && owners.emplace(shortcut, i).second)
            layers[i].results.push_back({shortcut, 0, operatorOf(layers[i]).resultChannelAxis});
    }
}

} // namespace

std::uint64_t Layer::weightBytes() const
{
    std::uint64_t bytes = 0;
    for (const LayerWeight& weight : weights)
        bytes += weight.values.byteSize();
    return bytes;
}

std::vector<LayerActivation> Layer::allInputs() const
{
    return hiddenInput ? std::vector{*hiddenInput} : activations;
}

bool Layer::reads(const std::string& value) const
{
    return std::ranges::count(allInputs(), value, &LayerActivation::name) > 0;
}

bool Layer::hasResult(const std::string& value) const
{
    return std::ranges::count(results, value, &LayerActivation::name) > 0;
}

void mergeTwins(std::vector<Layer>& layers)
{
    for (std::size_t i = layers.size(); i-- > 0;) {
        const auto readsSame = [&](const Layer& other) {
            return !other.weights.empty()
                && other.weights.front().name == layers[i].weights.front().name;
        };
        if (kindOf(layers[i]) != LayerKind::Lookup)
            continue;
        if (const auto owner = std::find_if(layers.begin() + i + 1, layers.end(), readsSame);
            owner != layers.end()) {
            owner->twins.push_back(std::move(layers[i]));
            layers.erase(layers.begin() + i);
        }
    }
}

std::vector<Layer> findLayers(const Graph& graph, const GraphIndex& index,
                              const std::unordered_map<std::string, DType>& types)
{
    const LayerFinder finder(graph, index, types);
    std::vector<Layer> layers;
    forEachNode(graph, [&](const Node& node, const NodePlace& place) {
        std::optional<Layer> layer = finder.layerOf(node, place);
        if (!layer)
            return;
        if (!layer->isNested)
            layer->output = outletOf(graph, index, layer->node).end();
        layers.push_back(*std::move(layer));
    });
    listResults(graph, index, layers);
    markFeedingLayers(graph, layers);
    return layers;
}

} // namespace quantscope
