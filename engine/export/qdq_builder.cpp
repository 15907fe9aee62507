#include "engine/export/qdq_builder.h"

#include <algorithm>
#include <utility>

namespace quantscope {

QdqBuilder::QdqBuilder(Graph& graph, Keeper keep)
    : m_graph(graph)
    , m_current(&graph)
    , m_names(graph)
    , m_keep(std::move(keep))
{
}

std::vector<Node> QdqBuilder::takeNodes()
{
    return std::exchange(m_graph.nodes, {});
}

void QdqBuilder::append(Node node)
{
    m_current->nodes.push_back(std::move(node));
}

void QdqBuilder::within(Graph& subgraph, const std::function<void(std::vector<Node>)>& refill)
{
    Graph* outside = std::exchange(m_current, &subgraph);
    refill(std::exchange(subgraph.nodes, {}));
    m_current = outside;
}

QdqBuilder::Weight QdqBuilder::storeWeight(const std::string& name, const QuantizedTensor& weight)
{
    const QuantParams& params = weight.params;
    const Grouping& grouping = params.grouping;
    // ONNX Runtime's integer kernels need even zero points of 0 spelled out. Blocks never reach
    // those kernels, and have enough zero points for it to matter.
    const bool withZeroPoints = !grouping.isBlocked()
        || std::ranges::any_of(params.zeroPoints, [](std::int32_t code) { return code != 0; });
    const std::string codes = store(name + "_quantized", weight.codes);
    const Operands operands = storeParams(name, params, grouping.scaleShape(weight.codes.shape()),
                                          static_cast<std::int64_t>(grouping.axis), withZeroPoints);
    return {name, codes, operands};
}

std::string QdqBuilder::dequantize(const Weight& weight, DType type)
{
    std::string restored =
        apply("DequantizeLinear", weight.codes, weight.operands, weight.name + "_dequantized");
    if (type == DType::Float32)
        return restored;
    // Scales of the weight's own type would not be the scales that were inspected.
    return apply("Cast", restored, {{}, {{"to", static_cast<std::int64_t>(type)}}},
                 weight.name + "_cast");
}

std::string QdqBuilder::storeBias(const std::string& name, const IntegerBias& bias)
{
    const std::string codes =
        store(name + "_quantized", Tensor::from({std::ssize(bias.codes)}, bias.codes));
    const Shape shape = bias.scales.size() == 1 ? Shape() : Shape{std::ssize(bias.scales)};
    Operands operands{{store(name + "_scale", Tensor::from(shape, bias.scales))}, {}};
    if (!shape.empty())
        operands.attributes.push_back({"axis", std::int64_t{0}});
    return apply("DequantizeLinear", codes, operands, name + "_dequantized");
}

std::string QdqBuilder::round(const std::string& value, const ActivationParams& params)
{
    const Operands operands =
        storeParams(value, params.params, params.params.grouping.scaleShape({}), params.axis, true);
    const std::string codes = apply("QuantizeLinear", value, operands, value + "_quantized");
    return apply("DequantizeLinear", codes, operands, value + "_dequantized");
}

std::string QdqBuilder::fence(const std::string& value)
{
    return apply("Sum", value, {}, value + "_fenced");
}

QdqBuilder::Operands QdqBuilder::storeParams(const std::string& name, const QuantParams& params,
                                             const Shape& scaleShape, std::int64_t axis,
                                             bool withZeroPoints)
{
    Operands operands{{store(name + "_scale", Tensor::from(scaleShape, params.scales))}, {}};
    if (withZeroPoints)
        operands.inputs.push_back(
            store(name + "_zero_point", packCodes(params.format, scaleShape, params.zeroPoints)));
    if (!scaleShape.empty())
        operands.attributes.push_back({"axis", axis});
    if (params.grouping.isBlocked())
        operands.attributes.push_back(
            {"block_size", static_cast<std::int64_t>(params.grouping.blockSize)});
    return operands;
}

std::string QdqBuilder::store(const std::string& name, Tensor tensor)
{
    m_graph.initializers.push_back(
        {m_names.fresh(name), m_keep ? m_keep(tensor) : std::move(tensor)});
    return m_graph.initializers.back().name;
}

std::string QdqBuilder::apply(const std::string& op, const std::string& input,
                              const Operands& operands, const std::string& result)
{
    std::string output = m_names.fresh(result);
    Node node{op, {input}, {output}, operands.attributes, m_names.fresh(output + '_' + op)};
    node.inputs.insert(node.inputs.end(), operands.inputs.begin(), operands.inputs.end());
    append(std::move(node));
    return output;
}

} // namespace quantscope
