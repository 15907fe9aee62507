// Qualcomm's NPU, through ONNX Runtime's QNN provider.

#include "engine/model/operators.h"
#include "engine/plan/result_quantizers.h"
#include "engine/targets/profiles.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A table of no more values, such as one of positions, costs at most half a megabyte more in 16
/// bits.
constexpr std::size_t mostValuesOfSmallTable = 1U << 19U;

std::vector<Capability> qnnCapabilities()
{
    using enum Format;
    using enum Granularity;
    const Capability bytes{
        .target = Target::Qnn,
        .form = Form::Qdq,
        .operators = layerOperators(),
        .weights = {{.formats = {Int8}, .granularities = {Tensor, Channel}, .symmetric = true},
                    {.formats = {UInt8}, .granularities = {Tensor}}},
        .activations = {{.formats = {UInt16, UInt8}, .granularities = {Tensor}, .allCodes = true}}};
    Capability words = bytes;
    words.weights = {{.formats = {Int16}, .granularities = {Tensor, Channel}, .symmetric = true}};
    words.activations.front().formats = {UInt16};
    return {bytes, words};
}

/// A lookup hands its table's codes on as its result, so they must be like an activation's. The
/// simulator computes convolutions with 16-bit weights worse than with 8, which no CPU would show.
Scheme weightsOnQnn(const Layer& layer, const Scheme& asked)
{
    if (asked.format == Format::Int16 && kindOf(layer) != LayerKind::Lookup
        && !operatorOf(layer).isProduct())
        return withPart(asked, "int8", Role::Weight);
    if (kindOf(layer) != LayerKind::Lookup || asked.isNone())
        return asked;
    const bool isWide = infoOf(asked.format).bits > 8
        || layer.weights.front().values.size() <= mostValuesOfSmallTable;
    return {.format = isWide ? Format::UInt16 : Format::UInt8, .symmetric = false};
}

std::optional<std::string> whyQnnFallsBack(const Node& node)
{
    if (!node.subgraphs.empty())
        return "it holds subgraphs, whose values get no quantizers";
    if (operatorOf(node).kind == LayerKind::Recurrent)
        return "the state of a recurrent layer cannot be calibrated";
    // It also takes LpNormalization and Softplus, but loses 25 dB or more on them.
    const bool isTaken = node.isAnyOf({"Abs",
                                       "Add",
                                       "And",
                                       "ArgMax",
                                       "ArgMin",
                                       "Atan",
                                       "AveragePool",
                                       "BatchNormalization",
                                       "Cast",
                                       "Ceil",
                                       "Clip",
                                       "Concat",
                                       "Conv",
                                       "ConvTranspose",
                                       "Cos",
                                       "CumSum",
                                       "DepthToSpace",
                                       "Div",
                                       "Dropout",
                                       "Elu",
                                       "Equal",
                                       "Exp",
                                       "Expand",
                                       "Flatten",
                                       "Floor",
                                       "Gather",
                                       "GatherElements",
                                       "GatherND",
                                       "Gelu",
                                       "Gemm",
                                       "GlobalAveragePool",
                                       "GlobalMaxPool",
                                       "Greater",
                                       "GreaterOrEqual",
                                       "GridSample",
                                       "HardSigmoid",
                                       "HardSwish",
                                       "Identity",
                                       "InstanceNormalization",
                                       "LayerNormalization",
                                       "LeakyRelu",
                                       "Less",
                                       "LessOrEqual",
                                       "Log",
                                       "LogSoftmax",
                                       "MatMul",
                                       "Max",
                                       "MaxPool",
                                       "Min",
                                       "Mul",
                                       "Neg",
                                       "Not",
                                       "Or",
                                       "PRelu",
                                       "Pad",
                                       "Pow",
                                       "Reciprocal",
                                       "ReduceMax",
                                       "ReduceMean",
                                       "ReduceMin",
                                       "ReduceSum",
                                       "Relu",
                                       "Reshape",
                                       "Resize",
                                       "Round",
                                       "ScatterElements",
                                       "ScatterND",
                                       "Shape",
                                       "Sigmoid",
                                       "Sign",
                                       "Sin",
                                       "Slice",
                                       "Softmax",
                                       "SpaceToDepth",
                                       "Split",
                                       "Sqrt",
                                       "Squeeze",
                                       "Sub",
                                       "Tanh",
                                       "Tile",
                                       "TopK",
                                       "Transpose",
                                       "Unsqueeze",
                                       "Upsample",
                                       "Where"});
    return isTaken
        ? std::nullopt
        : std::optional(concat("the NPU has no ", node.op, " on integers that is known to work"));
}

/// The results that a sensitivity covers follow their layers' inputs, so that each can have its own
/// width. An operator that joins several takes the widest.
void quantizeEveryResult(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    const auto runsOnCodes = [](const Node& node) { return operatorOf(node).runsOnCodes; };
    for (const Outlet& outlet :
         traceOutlets(model.graph(), model.index(), model.layers(), runsOnCodes)) {
        std::vector<Scheme> schemes;
        if (const std::optional<std::size_t> layer = model.layerAt(outlet.node)) {
            if (const auto& first = plan.layers[*layer].firstInput())
                schemes.push_back(first->scheme);
        } else {
            for (const std::string& term : model.graph().nodes[outlet.node].inputs) {
                if (plan.coded.contains(term))
                    schemes.push_back(plan.coded.at(term).scheme);
            }
        }
        const auto bitsOf = [](const Scheme& scheme) { return infoOf(scheme.format).bits; };
        if (!schemes.empty())
            quantizeOutlet(input, outlet,
                           resultParams(input, outlet.end(), std::ranges::max(schemes, {}, bitsOf)),
                           plan);
    }
}

} // namespace

TargetProfile qnnProfile()
{
    return {.name = "qnn",
            .title = "Qualcomm's NPU",
            .capabilities = qnnCapabilities(),
            .usualActivations = Format::UInt16,
            .dialect = {.activationOpset = 21},
            .weightsFor = weightsOnQnn,
            .whyNotOnIntegers = whyQnnFallsBack,
            .placements = {{"every result", quantizeEveryResult}}};
}

} // namespace quantscope
