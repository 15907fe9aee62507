#include "engine/model/operators.h"

#include "engine/model/gradients/rules.h"

#include <algorithm>
#include <numbers>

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
    {.name = "Conv",
     .gradient = gradient::convolution,
     .kind = LayerKind::Convolution,
     .operands = convOperands,
     .hasBias = true},
    {.name = "ConvTranspose",
     .gradient = gradient::convolution,
     .kind = LayerKind::TransposedConvolution,
     .operands = convTransposeOperands,
     .hasBias = true},
    {.name = "Gemm",
     .gradient = gradient::gemm,
     .kind = LayerKind::Gemm,
     .operands = gemmOperands,
     .hasBias = true,
     .resultChannelAxis = -1},
    {.name = "MatMul",
     .gradient = gradient::matMul,
     .kind = LayerKind::MatMul,
     .operands = matMulOperands,
     .resultChannelAxis = -1},
    {.name = "Gather",
     .gradient = gradient::moved,
     .kind = LayerKind::Lookup,
     .operands = gatherOperands,
     .resultChannelAxis = -1},
    {.name = "LSTM",
     .gradient = gradient::spelled<gradient::recurrence>,
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},
    {.name = "GRU",
     .gradient = gradient::spelled<gradient::recurrence>,
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},
    {.name = "RNN",
     .gradient = gradient::spelled<gradient::recurrence>,
     .kind = LayerKind::Recurrent,
     .operands = recurrentOperands,
     .resultChannelAxis = -1},

    // Operators between layers.
    {.name = "Relu",
     .gradient = gradient::slope<[](float x, float) { return static_cast<float>(x > 0); }>,
     .passesCodes = true,
     .clamps = true,
     .passesScale = true},
    {.name = "Clip", .gradient = gradient::differenced, .passesCodes = true, .clamps = true},
    {.name = "MaxPool", .gradient = gradient::maxPool, .passesCodes = true, .pools = true},
    {.name = "Reshape", .gradient = gradient::reshaped, .passesCodes = true},
    {.name = "Flatten", .gradient = gradient::reshaped, .passesCodes = true},
    {.name = "Squeeze", .gradient = gradient::reshaped, .passesCodes = true},
    {.name = "Unsqueeze", .gradient = gradient::reshaped, .passesCodes = true},
    {.name = "Transpose", .gradient = gradient::transposed, .passesCodes = true},
    {.name = "Add", .gradient = gradient::sum, .runsOnCodes = true},
    {.name = "Mul", .gradient = gradient::product, .runsOnCodes = true},
    {.name = "Concat", .gradient = gradient::concatenated, .runsOnCodes = true},
    {.name = "Sigmoid",
     .gradient = gradient::slope<[](float, float y) { return y * (1 - y); }>,
     .runsOnCodes = true},
    {.name = "LeakyRelu",
     .gradient = gradient::differenced,
     .runsOnCodes = true,
     .passesScale = true},
    {.name = "AveragePool", .gradient = gradient::averagePool, .runsOnCodes = true, .pools = true},
    {.name = "GlobalAveragePool",
     .gradient = gradient::reduced,
     .runsOnCodes = true,
     .pools = true},
    {.name = "GlobalMaxPool", .gradient = gradient::reduced, .pools = true},
    {.name = "PRelu", .gradient = gradient::differenced, .passesScale = true},
    {.name = "Identity", .gradient = gradient::reshaped, .passesScale = true},
    {.name = "Shape", .readsOnlyShape = true},
    {.name = "Size", .readsOnlyShape = true},
    {.name = "Log",
     .gradient = gradient::slope<[](float x, float) { return 1 / x; }>,
     .magnifiesErrors = true},
    {.name = "Exp",
     .gradient = gradient::slope<[](float, float y) { return y; }>,
     .magnifiesErrors = true},
    {.name = "Softmax", .gradient = gradient::softmax, .magnifiesErrors = true},
    {.name = "LogSoftmax", .gradient = gradient::softmax, .magnifiesErrors = true},
    {.name = "Hardmax", .magnifiesErrors = true},
    {.name = "Sin",
     .gradient = gradient::slope<[](float x, float) { return std::cos(x); }>,
     .magnifiesErrors = true},
    {.name = "Cos",
     .gradient = gradient::slope<[](float x, float) { return -std::sin(x); }>,
     .magnifiesErrors = true},
    {.name = "Tan",
     .gradient = gradient::slope<[](float, float y) { return 1 + (y * y); }>,
     .magnifiesErrors = true},
    {.name = "ArgMax", .magnifiesErrors = true},
    {.name = "ArgMin", .magnifiesErrors = true},
    {.name = "TopK", .gradient = gradient::topK, .magnifiesErrors = true},
    {.name = "GridSample", .gradient = gradient::gridSample, .magnifiesErrors = true},
    {.name = "Floor", .magnifiesErrors = true},
    {.name = "Ceil", .magnifiesErrors = true},
    {.name = "Round", .magnifiesErrors = true},
    {.name = "Sign", .magnifiesErrors = true},

    // Operators of which only the gradient matters.
    {.name = "Sub", .gradient = gradient::difference},
    {.name = "Div", .gradient = gradient::quotient},
    {.name = "Pow", .gradient = gradient::power},
    {.name = "Sum", .gradient = gradient::sum},
    {.name = "Mean", .gradient = gradient::sum},
    {.name = "Expand", .gradient = gradient::sum},
    {.name = "Max", .gradient = gradient::extreme},
    {.name = "Min", .gradient = gradient::extreme},
    {.name = "CumSum", .gradient = gradient::cumulativeSum},
    {.name = "Tanh", .gradient = gradient::slope<[](float, float y) { return 1 - (y * y); }>},
    {.name = "Sqrt", .gradient = gradient::slope<[](float, float y) { return 1 / (2 * y); }>},
    {.name = "Reciprocal", .gradient = gradient::slope<[](float, float y) { return -y * y; }>},
    {.name = "Neg", .gradient = gradient::slope<[](float, float) { return -1.0F; }>},
    {.name = "Abs", .gradient = gradient::differenced},
    {.name = "Erf", .gradient = gradient::slope<[](float x, float) {
                        return 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x);
                    }>},
    {.name = "HardSigmoid", .gradient = gradient::differenced},
    {.name = "HardSwish", .gradient = gradient::differenced},
    {.name = "Elu", .gradient = gradient::differenced},
    {.name = "Selu", .gradient = gradient::differenced},
    {.name = "Celu", .gradient = gradient::differenced},
    {.name = "Softplus", .gradient = gradient::differenced},
    {.name = "Softsign", .gradient = gradient::differenced},
    {.name = "Mish", .gradient = gradient::differenced},
    {.name = "Swish", .gradient = gradient::differenced},
    {.name = "Atan", .gradient = gradient::differenced},
    {.name = "Sinh", .gradient = gradient::differenced},
    {.name = "Cosh", .gradient = gradient::differenced},
    {.name = "BatchNormalization", .gradient = gradient::differenced},
    {.name = "Cast", .gradient = gradient::reshaped},
    {.name = "CastLike", .gradient = gradient::reshaped},
    {.name = "Dropout", .gradient = gradient::reshaped},
    {.name = "Slice", .gradient = gradient::moved},
    {.name = "Split", .gradient = gradient::splitUp},
    {.name = "Pad", .gradient = gradient::moved},
    {.name = "Tile", .gradient = gradient::moved},
    {.name = "Where", .gradient = gradient::moved},
    {.name = "Trilu", .gradient = gradient::moved},
    {.name = "Compress", .gradient = gradient::moved},
    {.name = "GatherElements", .gradient = gradient::moved},
    {.name = "GatherND", .gradient = gradient::moved},
    {.name = "ScatterElements", .gradient = gradient::moved},
    {.name = "ScatterND", .gradient = gradient::moved},
    {.name = "DepthToSpace", .gradient = gradient::moved},
    {.name = "SpaceToDepth", .gradient = gradient::moved},
    {.name = "ReverseSequence", .gradient = gradient::moved},
    {.name = "Resize", .gradient = gradient::resized},
    {.name = "Upsample", .gradient = gradient::resized},
    {.name = "ReduceSum", .gradient = gradient::reduced},
    {.name = "ReduceMean", .gradient = gradient::reduced},
    {.name = "ReduceMax", .gradient = gradient::reduced},
    {.name = "ReduceMin", .gradient = gradient::reduced},
    {.name = "ReduceL1", .gradient = gradient::reduced},
    {.name = "ReduceL2", .gradient = gradient::reduced},
    {.name = "ReduceSumSquare", .gradient = gradient::reduced},
    {.name = "ReduceLogSumExp", .gradient = gradient::reduced},
    {.name = "LayerNormalization", .gradient = gradient::layerNorm},
    {.name = "RMSNormalization", .gradient = gradient::layerNorm},
    {.name = "SimplifiedLayerNormalization", .gradient = gradient::layerNorm},
    {.name = "InstanceNormalization", .gradient = gradient::groupNorm},
    {.name = "GroupNormalization", .gradient = gradient::groupNorm},
    {.name = "LpNormalization", .gradient = gradient::lpNorm},
    {.name = "Attention", .gradient = gradient::spelled<gradient::attention>},
    {.name = "Einsum", .gradient = gradient::einsum},
    {.name = "Gelu", .isAlsoMicrosofts = true, .gradient = gradient::differenced},
    {.name = "RotaryEmbedding", .isAlsoMicrosofts = true, .gradient = gradient::rotaryEmbedding},
    {.name = "FastGelu", .domain = microsoftDomain, .gradient = gradient::differenced},
    {.name = "BiasGelu", .domain = microsoftDomain, .gradient = gradient::differenced},
    {.name = "QuickGelu", .domain = microsoftDomain, .gradient = gradient::differenced},
    {.name = "FusedMatMul", .domain = microsoftDomain, .gradient = gradient::matMul},
    {.name = "SkipLayerNormalization",
     .domain = microsoftDomain,
     .gradient = gradient::skipLayerNorm},
    {.name = "SkipSimplifiedLayerNormalization",
     .domain = microsoftDomain,
     .gradient = gradient::skipLayerNorm},
    {.name = "MultiHeadAttention",
     .domain = microsoftDomain,
     .gradient = gradient::spelled<gradient::multiHeadAttention>},
    {.name = "GroupQueryAttention",
     .domain = microsoftDomain,
     .gradient = gradient::spelled<gradient::groupQueryAttention>},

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
    static const auto rows = [] {
        std::unordered_map<std::string_view, const OperatorInfo*> byName;
        for (const OperatorInfo& row : operatorRows)
            byName.emplace(row.name, &row);
        return byName;
    }();
    const auto found = rows.find(name);
    return found != rows.end() ? *found->second : unknownOperator;
}

} // namespace

std::span<const OperatorInfo> operatorTable()
{
    return operatorRows;
}

const OperatorInfo& operatorOf(const Node& node)
{
    const OperatorInfo& row = rowNamed(node.op);
    const bool matches =
        row.domain == node.domain || (row.isAlsoMicrosofts && node.domain == microsoftDomain);
    return matches ? row : unknownOperator;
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
