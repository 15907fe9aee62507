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

/// The input's and the state's weights, each [directions, gates * hidden size, inputs]. ONNX
/// Runtime has no kernel that would gain from a quantized input.
Operands recurrent(const Node& /*node*/)
{
    return {{1, TensorAxes{1, 2}, {}}, {2, TensorAxes{1, 2}, {}}};
}

constexpr std::array operatorTable{
    OperatorRow{"LSTM", recurrent},
    OperatorRow{"GRU", recurrent},
    OperatorRow{"RNN", recurrent},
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
        for (const Operand& operand :
             std::ranges::find(operatorTable, node.op, &OperatorRow::op)->operands(node)) {
            if (!addOperand(node, operand, layer))
                return std::nullopt;
        }
        if (layer.isNested)
            layer.activations.clear();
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

    const GraphIndex& m_index;
    const std::unordered_map<std::string, DType>& m_types;
    std::unordered_set<std::string> m_constants;
};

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

bool isQuantizedOperator(const Node& node)
{
    return node.op.starts_with("QLinear") || node.op.ends_with("Integer")
        || node.op.ends_with("DequantizeLinear") || node.op == "QGemm" || node.op == "MatMulNBits";
}

std::vector<Layer> findLayers(const Graph& graph, const GraphIndex& index,
                              const std::unordered_map<std::string, DType>& types)
{
    const LayerFinder finder(graph, index, types);
    std::vector<Layer> layers;
    forEachNode(graph, [&](const Node& node, const NodePlace& place) {
        if (std::optional<Layer> layer = finder.layerOf(node, place))
            layers.push_back(*std::move(layer));
    });
    return layers;
}

} // namespace quantscope
