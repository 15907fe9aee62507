#include "engine/export/graph_builder.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// Sharing a smaller tensor would save less than its nodes take.
constexpr std::size_t leastSharedBytes = 1024;

std::vector<Attribute> layoutOf(const Grouping& grouping, std::int64_t axis)
{
    std::vector<Attribute> attributes;
    if (grouping.granularity != Granularity::Tensor)
        attributes.push_back({"axis", axis});
    if (grouping.isBlocked())
        attributes.push_back({"block_size", static_cast<std::int64_t>(grouping.blockSize)});
    return attributes;
}

} // namespace

Tensor scalesOf(const QuantParams& params, const Shape& shape)
{
    const ScaleKind kind = infoOf(params.format).scaleKind;
    if (kind == ScaleKind::Float32)
        return Tensor::from(shape, params.scales);
    Tensor result =
        Tensor::allocate(kind == ScaleKind::Fp8 ? DType::Float8E4M3 : DType::Float8E8M0, shape);
    std::ranges::transform(
        params.scales, result.writable<std::uint8_t>().begin(), [&](float scale) {
            return static_cast<std::uint8_t>(kind == ScaleKind::Fp8
                                                 ? e4m3().encode(scale / params.globalScale)
                                                 : static_cast<std::int32_t>(bitsOf(scale) >> 23U));
        });
    return result;
}

GraphBuilder::GraphBuilder(Graph& graph, TensorSink keep, Spelling spelling)
    : m_graph(graph)
    , m_current(&graph)
    , m_names(graph)
    , m_keep(std::move(keep))
    , m_spelling(spelling)
{
}

std::vector<Node> GraphBuilder::takeNodes()
{
    return std::exchange(m_graph.nodes, {});
}

void GraphBuilder::append(Node node)
{
    m_origins[node.firstOutput()] = m_origin;
    m_current->nodes.push_back(std::move(node));
}

std::string GraphBuilder::compute(const std::string& op, std::vector<std::string> inputs,
                                  const std::string& hint, std::vector<Attribute> attributes)
{
    std::string output = m_names.fresh(hint);
    append(
        {op, std::move(inputs), {output}, std::move(attributes), m_names.fresh(output + '_' + op)});
    return output;
}

std::string GraphBuilder::store(const std::string& name, Tensor tensor)
{
    m_graph.initializers.push_back(
        {m_names.fresh(name), m_keep ? m_keep(tensor) : std::move(tensor)});
    return m_graph.initializers.back().name;
}

std::string GraphBuilder::storeHere(const std::string& name, Tensor tensor)
{
    m_current->initializers.push_back({m_names.fresh(name), std::move(tensor)});
    return m_current->initializers.back().name;
}

std::string GraphBuilder::storeOnce(const std::string& name, const Tensor& tensor)
{
    if (tensor.byteSize() < leastSharedBytes)
        return store(name, tensor);
    const std::optional<ConstantPool::Match> match = m_pool.find(tensor);
    if (match && match->relation == ConstantPool::Relation::Same)
        return match->name;
    if (match && dialect().foldsConstants) {
        return atLoad([&] {
            return match->relation == ConstantPool::Relation::Transposed
                ? compute("Transpose", {match->name}, name)
                : compute("Reshape", {match->name, storeList(name + "_shape", tensor.shape())},
                          name);
        });
    }
    std::string stored = store(name, tensor);
    m_pool.add(stored, tensor);
    return stored;
}

std::string GraphBuilder::storeList(const std::string& name, const Shape& values)
{
    return store(name, Tensor::from({std::ssize(values)}, values));
}

std::string GraphBuilder::atLoad(const std::function<std::string()>& write)
{
    return into(m_atLoad, write);
}

std::string GraphBuilder::into(Graph& graph, const std::function<std::string()>& write)
{
    Graph* present = std::exchange(m_current, &graph);
    std::string result = write();
    m_current = present;
    return result;
}

void GraphBuilder::finish()
{
    m_graph.nodes.insert(m_graph.nodes.begin(), std::make_move_iterator(m_atLoad.nodes.begin()),
                         std::make_move_iterator(m_atLoad.nodes.end()));
    m_atLoad.nodes.clear();
}

void GraphBuilder::nameLastResult(const std::string& name)
{
    m_current->nodes.back().outputs = {name};
    m_origins[name] = m_origin;
}

void GraphBuilder::within(Graph& subgraph, const std::function<void(std::vector<Node>)>& refill)
{
    Graph* outside = std::exchange(m_current, &subgraph);
    refill(std::exchange(subgraph.nodes, {}));
    m_current = outside;
}

GraphBuilder::Operands GraphBuilder::storeParams(const std::string& name, const QuantParams& params,
                                                 const Shape& scaleShape, std::int64_t axis,
                                                 bool withZeroPoints)
{
    Operands operands{{store(name + "_scale", Tensor::from(scaleShape, params.scales))},
                      layoutOf(params.grouping, axis)};
    if (withZeroPoints)
        operands.inputs.push_back(
            store(name + "_zero_point", packCodes(params.format, scaleShape, params.zeroPoints)));
    return operands;
}

GraphBuilder::Weight GraphBuilder::storeWeight(const std::string& name,
                                               const QuantizedTensor& weight, bool unfusable,
                                               const std::string& storedCodes)
{
    const QuantParams& params = weight.params;
    const FormatInfo& info = infoOf(params.format);
    const Grouping& grouping = params.grouping;
    // That fusion knows only axes that are counted from the front, and a single scale only as a
    // scalar.
    const Shape shape = unfusable && params.scales.size() == 1
        ? Shape{1}
        : grouping.scaleShape(weight.codes.shape());
    const bool hasExponents = info.scaleKind == ScaleKind::PowerOfTwo;
    Tensor scales = scalesOf(params, shape);
    if (hasExponents && !dialect().powerOfTwoDequantizer.empty())
        scales = Tensor::fromBytes(DType::UInt8, shape, scales.bytes());
    Weight stored{
        name,
        storedCodes.empty() ? storeOnce(name + "_quantized", weight.codes) : storedCodes,
        {{storeOnce(name + "_scale", scales)},
         layoutOf(grouping, static_cast<std::int64_t>(grouping.axis) - (unfusable ? 2 : 0))}};

    // ONNX Runtime's integer kernels need even zero points of 0 spelled out. Blocks never reach
    // those kernels, and have enough zero points for it to matter.
    const bool suitsKernels = !grouping.isBlocked() && !info.isFloat() && info.bits < 32;
    if (suitsKernels
        || std::ranges::any_of(params.zeroPoints, [](std::int32_t code) { return code != 0; }))
        stored.operands.inputs.push_back(
            store(name + "_zero_point", packCodes(params.format, shape, params.zeroPoints)));
    if (info.scaleKind == ScaleKind::Fp8)
        stored.globalScale =
            store(name + "_global_scale", Tensor::from<float>({}, {params.globalScale}));
    stored.hasExponents = hasExponents;
    return stored;
}

std::string GraphBuilder::dequantize(const Weight& weight, DType type)
{
    Operands operands = weight.operands;
    if (!weight.globalScale.empty())
        operands.inputs[0] = compute("DequantizeLinear", {weight.scale(), weight.globalScale},
                                     weight.name + "_block_scale");
    const bool hasOwnOperator = weight.hasExponents && !dialect().powerOfTwoDequantizer.empty();
    if (hasOwnOperator)
        operands.attributes.push_back({"output_dtype", static_cast<std::int64_t>(DType::Float32)});
    else if (weight.hasExponents) // ONNX's own evaluator cannot read E8M0 uncast.
        operands.inputs[0] = cast(weight.scale(), DType::Float32);
    const std::string restored =
        apply(std::string(hasOwnOperator ? dialect().powerOfTwoDequantizer : "DequantizeLinear"),
              weight.codes, operands, weight.name + "_dequantized");
    if (hasOwnOperator)
        m_current->nodes.back().domain = dialect().ownDomain;
    setSource(restored, weight);
    // Scales of the weight's own type would not be the scales that were inspected.
    return type == DType::Float32 ? restored : cast(restored, type);
}

std::string GraphBuilder::cast(const std::string& value, DType type)
{
    return compute("Cast", {value}, value + "_cast", {{"to", static_cast<std::int64_t>(type)}});
}

std::string GraphBuilder::storeBias(const std::string& name, const IntegerBias& bias)
{
    const std::string codes =
        store(name + "_quantized", Tensor::from({std::ssize(bias.codes)}, bias.codes));
    const Shape shape = bias.scales.size() == 1 ? Shape() : Shape{std::ssize(bias.scales)};
    Operands operands{{store(name + "_scale", Tensor::from(shape, bias.scales))}, {}};
    if (!shape.empty())
        operands.attributes.push_back({"axis", std::int64_t{0}});
    return dequantize({name, codes, operands});
}

GraphBuilder::Coded GraphBuilder::quantize(const std::string& value, Operands operands)
{
    std::string codes = apply("QuantizeLinear", value, operands, value + "_quantized");
    return {value, std::move(codes), std::move(operands)};
}

GraphBuilder::Coded GraphBuilder::quantizeDynamically(const std::string& value)
{
    Coded coded{value,
                fresh(value + "_quantized"),
                {{fresh(value + "_scale"), fresh(value + "_zero_point")}, {}}};
    append({"DynamicQuantizeLinear",
            {value},
            {coded.codes, coded.scale(), coded.zeroPoint()},
            {},
            fresh(value + "_DynamicQuantizeLinear")});
    return coded;
}

std::string GraphBuilder::round(const std::string& value, const ActivationParams& params)
{
    return dequantize(quantize(
        value,
        storeParams(value, params.params, params.params.grouping.scaleShape({}), params.axis)));
}

std::string GraphBuilder::fence(const std::string& value)
{
    return dialect().hasFences ? compute("Sum", {value}, value + "_fenced") : value;
}

const GraphBuilder::Coded* GraphBuilder::sourceOf(const std::string& value) const
{
    const auto found = m_sources.find(value);
    return found == m_sources.end() ? nullptr : &found->second;
}

void GraphBuilder::setSource(const std::string& value, Coded coded)
{
    m_sources[value] = std::move(coded);
}

std::string GraphBuilder::apply(const std::string& op, const std::string& input,
                                const Operands& operands, const std::string& result)
{
    std::vector<std::string> inputs{input};
    inputs.insert(inputs.end(), operands.inputs.begin(), operands.inputs.end());
    return compute(op, std::move(inputs), result, operands.attributes);
}

} // namespace quantscope
