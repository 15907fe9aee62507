#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {
namespace {

using Operands = std::vector<Operand>;

bool isFlagSet(const Node& node, std::string_view name)
{
    return node.attributeOr<std::int64_t>(name, 0) != 0;
}

/// A matrix operand: products are summed along one of its last two axes; the other is the channel.
Operand matrixOperand(std::size_t input, bool summedAlongRows)
{
    const std::int64_t summed = summedAlongRows ? -2 : -1;
    return {input, TensorAxes{summedAlongRows ? -1 : -2, summed}, summed};
}

Operands convOperands(const Node& /*node*/)
{
    return {{.input = 0, .asActivation = 1}, {.input = 1, .asWeight = TensorAxes{0, 1}}};
}

Operands convTransposeOperands(const Node& /*node*/)
{
    return {{.input = 0, .asActivation = 1}, {.input = 1, .asWeight = TensorAxes{1, 0}}};
}

Operands gemmOperands(const Node& node)
{
    return {matrixOperand(0, isFlagSet(node, "transA")),
            matrixOperand(1, !isFlagSet(node, "transB"))};
}

Operands matMulOperands(const Node& /*node*/)
{
    return {matrixOperand(0, false), matrixOperand(1, true)};
}

/// Each entry that can be looked up is a channel, and blocks run along an entry.
Operands gatherOperands(const Node& node)
{
    return {{.input = 0, .asWeight = TensorAxes{node.attributeOr<std::int64_t>("axis", 0), -1}}};
}

/// The weights of the input and of the state, each [directions, gates * hidden size, inputs].
Operands recurrentOperands(const Node& /*node*/)
{
    return {{.input = 1, .asWeight = TensorAxes{1, 2}}, {.input = 2, .asWeight = TensorAxes{1, 2}}};
}

constexpr auto operatorRows = std::to_array<OperatorInfo>({
    // Layers.
    {.name = "Conv", .kind = LayerKind::Convolution, .operands = convOperands, .hasBias = true},
    {.name = "ConvTranspose",
     .kind = LayerKind::TransposedConvolution,
     .operands = convTransposeOperands,
     .hasBias = true},
    {.name = "Gemm",
     .kind = LayerKind::Gemm,
     .operands = gemmOperands,
     .hasBias = true,
     .resultChannelAxis = -1},
    {.name = "MatMul",
     .kind = LayerKind::MatMul,
     .operands = matMulOperands,
     .resultChannelAxis = -1},
    {.name = "Gather",
     .kind = LayerKind::Lookup,
     .operands = gatherOperands,
     .resultChannelAxis = -1},
    {.name = "LSTM",
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},
    {.name = "GRU",
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},
    {.name = "RNN",
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},

    // Operators between layers.
    {.name = "Relu", .passesCodes = true, .clamps = true, .passesScale = true},
    {.name = "Clip", .passesCodes = true, .clamps = true},
    {.name = "MaxPool", .passesCodes = true, .pools = true},
    {.name = "Reshape", .passesCodes = true},
    {.name = "Flatten", .passesCodes = true},
    {.name = "Squeeze", .passesCodes = true},
    {.name = "Unsqueeze", .passesCodes = true},
    {.name = "Transpose", .passesCodes = true},
    {.name = "Add", .runsOnCodes = true},
    {.name = "Mul", .runsOnCodes = true},
    {.name = "Concat", .runsOnCodes = true},
    {.name = "Sigmoid", .runsOnCodes = true},
    {.name = "LeakyRelu", .runsOnCodes = true, .passesScale = true},
    {.name = "AveragePool", .runsOnCodes = true, .pools = true},
    {.name = "GlobalAveragePool", .runsOnCodes = true, .pools = true},
    {.name = "GlobalMaxPool", .pools = true},
    {.name = "PRelu", .passesScale = true},
    {.name = "Identity", .passesScale = true},
    {.name = "Shape", .readsOnlyShape = true},
    {.name = "Size", .readsOnlyShape = true},
    {.name = "Log", .magnifiesErrors = true},
    {.name = "Exp", .magnifiesErrors = true},
    {.name = "Softmax", .magnifiesErrors = true},
    {.name = "LogSoftmax", .magnifiesErrors = true},
    {.name = "Hardmax", .magnifiesErrors = true},
    {.name = "Sin", .magnifiesErrors = true},
    {.name = "Cos", .magnifiesErrors = true},
    {.name = "Tan", .magnifiesErrors = true},
    {.name = "ArgMax", .magnifiesErrors = true},
    {.name = "ArgMin", .magnifiesErrors = true},
    {.name = "TopK", .magnifiesErrors = true},
    {.name = "GridSample", .magnifiesErrors = true},
    {.name = "Floor", .magnifiesErrors = true},
    {.name = "Ceil", .magnifiesErrors = true},
    {.name = "Round", .magnifiesErrors = true},
    {.name = "Sign", .magnifiesErrors = true},

    // Layers that have been quantized already.
    {.name = "QAttention",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "MatMul", .weight = 1, .scale = 4, .zeroPoint = 7}},
    {.name = "DynamicQuantizeLSTM",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "LSTM", .weight = 1, .scale = 8, .zeroPoint = 9}},
    {.name = "GatherBlockQuantized",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "Gather", .weight = 0, .scale = 2, .zeroPoint = 3}},
    {.name = "QLinearConv",
     .integer =
         IntegerOperands{
             .standsFor = "Conv", .weight = 3, .scale = 4, .zeroPoint = 5, .resultScale = 6}},
    {.name = "QLinearMatMul",
     .integer =
         IntegerOperands{
             .standsFor = "MatMul", .weight = 3, .scale = 4, .zeroPoint = 5, .resultScale = 6}},
    {.name = "QGemm",
     .domain = microsoftDomain,
     .integer =
         IntegerOperands{
             .standsFor = "MatMul", .weight = 3, .scale = 4, .zeroPoint = 5, .resultScale = 7}},
    {.name = "ConvInteger",
     .integer = IntegerOperands{.standsFor = "Conv", .weight = 1, .zeroPoint = 3}},
    {.name = "MatMulInteger",
     .integer = IntegerOperands{.standsFor = "MatMul", .weight = 1, .zeroPoint = 3}},
    {.name = "MatMulIntegerToFloat",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "MatMul", .weight = 1, .scale = 3, .zeroPoint = 5}},
    {.name = "DynamicQuantizeMatMul",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "MatMul", .weight = 1, .scale = 2, .zeroPoint = 3}},
    {.name = "MatMulNBits",
     .domain = microsoftDomain,
     .integer = IntegerOperands{.standsFor = "MatMul", .weight = 1, .scale = 2, .zeroPoint = 3}},
});

constexpr OperatorInfo unknownOperator;

/// No two rows have the same name, even in different domains.
const OperatorInfo& rowNamed(std::string_view name)
{
    const auto* found = std::ranges::find(operatorRows, name, &OperatorInfo::name);
    return found != operatorRows.end() ? *found : unknownOperator;
}

} // namespace

std::span<const OperatorInfo> operatorTable()
{
    return operatorRows;
}

const OperatorInfo& operatorOf(const Node& node)
{
    const OperatorInfo& row = rowNamed(node.op);
    return row.domain == node.domain ? row : unknownOperator;
}

const OperatorInfo& operatorOf(const Layer& layer)
{
    return rowNamed(layer.op);
}

std::vector<std::string> layerOperators(std::initializer_list<LayerKind> kinds)
{
    std::vector<std::string> names;
    for (const OperatorInfo& row : operatorRows) {
        if (row.isLayer() && (kinds.size() == 0 || std::ranges::count(kinds, row.kind) > 0))
            names.emplace_back(row.name);
    }
    return names;
}

bool isLayerOperator(const Node& node)
{
    return operatorOf(node).isLayer();
}

bool isQuantizedOperator(const Node& node)
{
    return node.op.starts_with("QLinear") || node.op.ends_with("DequantizeLinear")
        || operatorOf(node).integer.has_value();
}

std::string floatOperatorOf(const Node& node)
{
    const OperatorInfo& row = operatorOf(node);
    if (row.integer)
        return std::string(row.integer->standsFor);
    if (!row.isLayer())
        return {};
    return row.isProduct() ? "MatMul" : node.op;
}

} // namespace quantscope
