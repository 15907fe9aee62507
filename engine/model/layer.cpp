#include "engine/model/layer.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

/// What one input of an operator is when it is constant, and when it is not.
struct Operand {
    std::size_t input;
    std::optional<TensorAxes> asWeight; ///< Axes may count from the end.
    std::optional<std::int64_t> asActivation;
};
using Operands = std::vector<Operand>;

bool flag(const Node& node, std::string_view name)
{
    return node.attributeOr<std::int64_t>(name, 0) != 0;
}

/// A matrix operand: products are summed along one of its last two axes; the other is the channel.
Operand matrix(std::size_t input, bool summedAlongRows)
{
    const std::int64_t summed = summedAlongRows ? -2 : -1;
    return {input, TensorAxes{summedAlongRows ? -1 : -2, summed}, summed};
}

struct OperatorRow {
    std::string_view op;
    Operands (*operands)(const Node&);
};

constexpr std::array operatorTable{
    OperatorRow{"Conv",
                [](const Node&) { return Operands{{0, {}, 1}, {1, TensorAxes{0, 1}, {}}}; }},
    OperatorRow{"ConvTranspose",
                [](const Node&) { return Operands{{0, {}, 1}, {1, TensorAxes{1, 0}, {}}}; }},
    OperatorRow{"Gemm",
                [](const Node& node) {
                    return Operands{matrix(0, flag(node, "transA")),
                                    matrix(1, !flag(node, "transB"))};
                }},
    OperatorRow{"MatMul", [](const Node&) { return Operands{matrix(0, false), matrix(1, true)}; }},
    // Each entry that can be looked up is a channel, and blocks run along an entry.
    OperatorRow{"Gather",
                [](const Node& node) {
                    const auto axis = node.attributeOr<std::int64_t>("axis", 0);
                    return Operands{{0, TensorAxes{axis, -1}, {}}};
                }},
};

/// The axes counted from the front; nothing if the weight is of a rank that the operator refuses.
std::optional<TensorAxes> fitAxes(const Node& node, TensorAxes axes, const Tensor& weight)
{
    const auto rank = static_cast<std::int64_t>(weight.rank());
    if (rank == 1 && node.is("MatMul"))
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
        : m_graph(graph)
        , m_index(index)
        , m_types(types)
        , m_constants(constantValues(graph))
    {
    }

    [[nodiscard]] std::optional<Layer> layerAt(std::size_t position) const
    {
        const Node& node = m_graph.nodes[position];
        if (!isLayerOperator(node) || node.output().empty())
            return std::nullopt;
        Layer layer{.id = node.name, .op = node.op, .node = position, .output = node.output()};
        for (const Operand& operand :
             std::ranges::find(operatorTable, node.op, &OperatorRow::op)->operands(node)) {
            if (!addOperand(node, operand, layer))
                return std::nullopt;
        }
        return isQuantizable(layer.dtype) ? std::optional(std::move(layer)) : std::nullopt;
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
            layer.weights.push_back({name, operand.input, *weight, *axes});
            return true;
        }
        if (!operand.asActivation || name.empty() || m_constants.contains(name))
            return false;
        if (const auto type = m_types.find(name); type != m_types.end())
            layer.dtype = type->second;
        layer.activations.push_back({name, operand.input, *operand.asActivation});
        return true;
    }

    const Graph& m_graph;
    const GraphIndex& m_index;
    const std::unordered_map<std::string, DType>& m_types;
    std::unordered_set<std::string> m_constants;
};

/// Leaves out biases, normalization gains and the like, which nobody expects to be quantized.
bool isSizeableWeight(const Tensor* tensor)
{
    return tensor != nullptr && isFloating(tensor->dtype()) && tensor->byteSize() >= 4096
        && std::ranges::count_if(tensor->shape(), [](std::int64_t length) { return length > 1; })
        > 1;
}

std::uint64_t weightBytesInSubgraphs(const Node& node, const GraphIndex& index)
{
    std::uint64_t bytes = 0;
    const auto count = [&](const Tensor* tensor) {
        bytes += isSizeableWeight(tensor) ? tensor->byteSize() : 0;
    };
    for (const std::string& name : capturedNames(node))
        count(index.constant(name));
    for (const Graph& subgraph : node.subgraphs) {
        forEachGraph(subgraph, [&](const Graph& graph) {
            for (const NamedTensor& initializer : graph.initializers)
                count(&initializer.tensor);
            for (const Node& inner : graph.nodes)
                count(inner.attribute<Tensor>("value"));
        });
    }
    return bytes;
}

} // namespace

std::uint64_t Layer::weightBytes() const
{
    std::uint64_t bytes = 0;
    for (const LayerWeight& weight : weights)
        bytes += weight.values.byteSize();
    return bytes;
}

bool isLayerOperator(const Node& node)
{
    return node.domain.empty() && std::ranges::count(operatorTable, node.op, &OperatorRow::op) > 0;
}

std::vector<Layer> findLayers(const Graph& graph, const GraphIndex& index,
                              const std::unordered_map<std::string, DType>& types)
{
    const LayerFinder finder(graph, index, types);
    std::vector<Layer> layers;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        if (std::optional<Layer> layer = finder.layerAt(i))
            layers.push_back(*std::move(layer));
    }
    return layers;
}

std::vector<Skipped> findOtherWeights(const Graph& graph, const GraphIndex& index,
                                      const std::vector<Layer>& layers)
{
    std::vector<Skipped> others;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        if (node.is("DequantizeLinear") || std::ranges::binary_search(layers, i, {}, &Layer::node))
            continue;
        const std::string& id = node.name.empty() ? node.output() : node.name;
        const std::string op = printable(node.op);
        if (const std::uint64_t bytes = weightBytesInSubgraphs(node, index); bytes > 0) {
            others.push_back({id,
                              concat(formatBytes(bytes), " of weights are inside the subgraphs of ",
                                     op, ", which are not quantized")});
            continue;
        }
        std::uint64_t bytes = 0;
        DType type = DType::Undefined;
        for (const std::string& input : node.inputs) {
            if (const Tensor* tensor = index.constant(input); isSizeableWeight(tensor)) {
                bytes += tensor->byteSize();
                type = tensor->dtype();
            }
        }
        if (bytes > 0) {
            others.push_back(
                {id,
                 concat(formatBytes(bytes), " of ", nameOf(type), " constants are read by ", op,
                        isLayerOperator(node) ? " in a way that is" : ", which is",
                        " not quantized")});
        }
    }
    return others;
}

} // namespace quantscope
