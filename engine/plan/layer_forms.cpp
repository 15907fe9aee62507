#include "engine/plan/layer_forms.h"

#include "engine/plan/integer_bias.h"
#include "engine/plan/target_profile.h"

#include <algorithm>
#include <bit>

namespace quantscope {
namespace {

/// Whether the operator's attributes are ones that an integer kernel keeps the meaning of.
bool hasPlainAttributes(const Node& node)
{
    const LayerKind kind = operatorOf(node).kind;
    if (kind == LayerKind::Gemm)
        return node.attributeOr("alpha", 1.0F) == 1 && node.attributeOr("beta", 1.0F) == 1;
    // The groups of a ConvTranspose share their weights' scales, but not their biases.
    return kind != LayerKind::TransposedConvolution
        || node.attributeOr<std::int64_t>("group", 1) == 1;
}

/// Whether the weight's scales can be taken out of the sum of products, in a way that ONNX Runtime
/// accepts.
bool hasPlainScales(const Node& node, const LayerWeight& weight, const Quantizer& quantizer)
{
    const Grouping& grouping = quantizer.grouping;
    if (weight.input != 1 || grouping.isBlocked())
        return false;
    if (grouping.granularity == Granularity::Tensor)
        return true;
    if (weight.axes.channel != static_cast<std::int64_t>(grouping.axis))
        return false;
    const LayerKind kind = operatorOf(node).kind;
    if (kind == LayerKind::MatMul)
        return weight.values.rank() == 2;
    return kind != LayerKind::Convolution
        || quantizer.rule.symmetric; // QLinearConv takes one zero point.
}

void planIntegerBias(const Model& model, const Layer& layer, LayerPlan& plan)
{
    std::optional<Quantizer>& quantizer = plan.weights.front();
    const std::optional<ActivationParams>& input = plan.inputs.front();
    std::optional<std::vector<float>> bias = channelBias(model, layer);
    if (!bias || !quantizer || !input) {
        plan.arithmetic = Arithmetic::Float;
        return;
    }
    plan.bias = *std::move(bias);
    // A MatMul has no bias of its own; the export adds its shift in float.
    if (plan.recovered && !plan.recovered->biasShift.empty() && operatorOf(layer).hasBias) {
        plan.bias.resize(plan.recovered->biasShift.size());
        std::ranges::transform(plan.bias, plan.recovered->biasShift, plan.bias.begin(),
                               std::plus());
    }
    if (!plan.bias.empty())
        quantizer->minScales = leastWeightScales(
            plan.bias, input->params.scales.front(), quantizer->grouping.groupCount(),
            layer.weights.front().values.size() / plan.bias.size());
}

/// DynamicQuantizeLSTM takes a scale for each weight, or a symmetric one for each channel.
bool fitsIntegerLstm(const Node& node, const LayerPlan& plan)
{
    return node.attributeOr<std::int64_t>("layout", 0) == 0 && plan.hiddenInput
        && std::ranges::all_of(plan.weights, [](const std::optional<Quantizer>& quantizer) {
               return quantizer
                   && (quantizer->grouping.granularity == Granularity::Tensor
                       || (quantizer->grouping.axis == 1 && quantizer->rule.symmetric));
           });
}

/// Whether all of the layer's inputs are codes that an integer kernel takes.
bool readsBytes(const Layer& layer, const LayerPlan& plan, bool isDynamic)
{
    // A token's scale can be taken out of the sum only where tokens are rows on the left.
    const bool suitsTokens = operatorOf(layer).isProduct() && !layer.weights.empty();
    const auto isByte = [&](const std::optional<ActivationParams>& input) {
        if (input && input->scheme.isPerToken())
            return isDynamic && suitsTokens && input->axis == -1;
        return input && (isDynamic || input->isBytePerTensor());
    };
    return isByte(plan.firstInput()) && std::ranges::all_of(plan.inputs, isByte);
}

/// Such a target offers only schemes that its kernels take.
void planForIntegerGraph(const Model& model, const Node& node, const Layer& layer, LayerPlan& plan)
{
    if (!plan.firstInput() || (!layer.weights.empty() && !plan.quantizesWeights()))
        return;
    plan.arithmetic = Arithmetic::Integer;
    const std::optional<Quantizer> quantizer =
        plan.weights.empty() ? std::nullopt : plan.weights.front();
    if (quantizer && hasPlainAttributes(node)
        && hasPlainScales(node, layer.weights.front(), *quantizer))
        planIntegerBias(model, layer, plan);
}

void planArithmetic(const Model& model, const Node& node, const Layer& layer,
                    const Destination& destination, LayerPlan& plan)
{
    const TargetProfile& profile = profileOf(destination.target);
    const bool hasOperators = traitsOf(destination.form).readsCodes;
    if (kindOf(layer) == LayerKind::Recurrent) {
        if (hasOperators && takesForm(destination, layer.op) && fitsIntegerLstm(node, plan))
            plan.arithmetic = Arithmetic::Integer;
        return;
    }
    if (profile.isAllInteger()) {
        planForIntegerGraph(model, node, layer, plan);
        return;
    }
    const bool isDynamic = hasOperators && plan.asked.activations.dynamic;
    if ((!profile.fusesQuantizers && !hasOperators) || !readsBytes(layer, plan, isDynamic)
        || !hasPlainAttributes(node))
        return;
    if (layer.weights.empty()) {
        if (node.input(biasInput).empty())
            plan.arithmetic = Arithmetic::Integer;
        return;
    }

    const std::optional<Quantizer>& quantizer = plan.weights.front();
    const FormatInfo& info = infoOf(plan.asked.weights.format);
    if (!quantizer || info.isFloat() || (info.bits != 8 && info.bits != 4)
        || !plan.asked.weights.laterStages.empty()
        || !hasPlainScales(node, layer.weights.front(), *quantizer))
        return;
    plan.arithmetic = info.bits == 8 && kindOf(layer) != LayerKind::TransposedConvolution
        ? Arithmetic::Integer
        : Arithmetic::IntegerForm;
    // The Integer operators leave the bias to a float Add.
    if (!isDynamic && (profile.dialect.hasMicrosoftOperators || kindOf(layer) != LayerKind::Gemm))
        planIntegerBias(model, layer, plan);
}

bool liesInNestedSubgraph(const Model& model, const Node& node, const Layer& layer)
{
    return layer.isNested
        && std::ranges::none_of(model.graph().nodes[layer.node].subgraphs, [&](const Graph& each) {
               return std::ranges::any_of(each.nodes,
                                          [&](const Node& inner) { return &inner == &node; });
           });
}

/// Why the layer is no product with a matrix on the right and perhaps a bias, as a clause.
std::optional<std::string> whyNotNBits(const Model& model, const Node& node, const Layer& layer)
{
    // ONNX Runtime packs a constant in advance only for its own graph and the next one down.
    if (liesInNestedSubgraph(model, node, layer))
        return "in a subgraph of a subgraph, its weight would be unpacked at every step";
    if (layer.weights.size() != 1 || layer.weights.front().input != 1
        || layer.weights.front().values.rank() != 2)
        return "its weight is not a matrix on the right";
    if (kindOf(layer) == LayerKind::Gemm && !hasPlainAttributes(node))
        return "its alpha or beta is not 1";
    return std::nullopt;
}

/// As a clause, for a weight without `hasPlainScales()`.
std::string whyNoPlainScales(const Node& node, const LayerWeight& weight,
                             const Quantizer& quantizer)
{
    if (weight.input != 1)
        return "its weight is not the second input";
    const std::string perTensor = inQuotes(concat(infoOf(quantizer.scheme.format).name, ":tensor"));
    if (operatorOf(node).kind == LayerKind::Convolution
        && weight.axes.channel == static_cast<std::int64_t>(quantizer.grouping.axis))
        return concat(
            "its weights are asymmetric per channel, and the operator takes one zero point; ",
            perTensor, " or 'int8:channel' would fit");
    return concat("the operator takes no scales along axis ", quantizer.grouping.axis, " of ",
                  toString(weight.values.shape()), "; ", perTensor, " would fit");
}

/// Why the layer can be no integer operator, as a clause.
std::optional<std::string> whyNoOperator(const Node& node, const Layer& layer,
                                         const LayerPlan& plan)
{
    const std::optional<Quantizer> quantizer =
        plan.weights.empty() ? std::nullopt : plan.weights.front();
    if (plan.arithmetic == Arithmetic::Integer)
        return std::nullopt;
    const std::optional<ActivationParams>& input = plan.firstInput();
    if (!input || std::ranges::count(plan.inputs, std::optional<ActivationParams>()) > 0)
        return "it has a float input";
    if (kindOf(layer) == LayerKind::Recurrent)
        return "its kernel takes the default layout, and weights per tensor or symmetric per "
               "channel";
    if (input->scheme.isPerToken())
        return "a scale per token suits only a product with a weight on the right";
    if (!hasPlainAttributes(node))
        return "its alpha or beta is not 1";
    if (layer.weights.empty())
        return "it has a bias but no constant weight";
    if (!quantizer)
        return "its weights stay float";
    if (!hasPlainScales(node, layer.weights.front(), *quantizer))
        return whyNoPlainScales(node, layer.weights.front(), *quantizer);
    return "its bias is not a constant with one value per channel";
}

/// Why the layer cannot be written in the destination's form, as a clause.
std::optional<std::string> whyNotInForm(const Model& model, const Node& node, const Layer& layer,
                                        const Destination& destination, const LayerPlan& plan)
{
    if (traitsOf(destination.form).keepsOperator)
        return std::nullopt;
    if (!takesForm(destination, layer.op))
        return concat("the form has no ", layer.op);
    if (destination.form == Form::QOperator)
        return whyNoOperator(node, layer, plan);
    return plan.quantizesWeights() ? whyNotNBits(model, node, layer) : "it has no quantized weight";
}

bool canBeStored(const Destination& destination, const LayerPlan& plan)
{
    const Destination storage{destination.target, Form::Storage};
    return plan.quantizesWeights() && !whyNoForm(storage.target, storage.form)
        && !whyUnsupported(storage, plan.asked.weights, std::nullopt);
}

/// For a layer that does not fit the form. It will compute in float, where a dynamic quantizer
/// would only cost time and accuracy, and so would expanding its weights on every run.
void fallBack(const Layer& layer, const Destination& destination, const std::string& obstacle,
              LayerPlan& plan)
{
    const std::string start = concat("it does not fit ", titleOf(destination.form), ", so ");
    if (plan.asked.activations.dynamic) {
        plan.inputs.assign(layer.activations.size(), std::nullopt);
        plan.hiddenInput.reset();
        plan.arithmetic = Arithmetic::Float;
    }
    if (!plan.isQuantized()) {
        plan.notes.push_back(concat(start, "it stays float: ", obstacle));
    } else if (!plan.quantizesInputs() && canBeStored(destination, plan)) {
        plan.form = Form::Storage;
        plan.notes.push_back(
            concat(start, "its weights are expanded at load and it computes in float: ", obstacle));
    } else {
        plan.notes.push_back(concat(start, "it is written with DequantizeLinear: ", obstacle));
    }
}

/// With integer arithmetic, MatMulNBits rounds its input to int8 in the blocks of the weights.
void roundInputAsNBitsDoes(LayerPlan& plan)
{
    std::optional<ActivationParams>& input =
        plan.inputs.empty() ? plan.hiddenInput : plan.inputs.front();
    if (!input)
        return;
    input->scheme = {.format = Format::Int8,
                     .granularity = Granularity::Block,
                     .blockSize = plan.asked.weights.blockSize,
                     .dynamic = true};
    input->params.format = Format::Int8;
}

TableLookup lookupFor(const LayerWeight& table, const Quantizer& quantizer,
                      const Destination& destination)
{
    const Dialect& dialect = profileOf(destination.target).dialect;
    const FormatInfo& info = infoOf(quantizer.scheme.format);
    const Grouping& grouping = quantizer.grouping;
    if (!dialect.foldsConstants || table.axes.channel != 0 || info.isFloat()
        || !quantizer.scheme.laterStages.empty())
        return TableLookup::None;
    const bool isMatrix = table.values.rank() == 2;
    const bool hasRowBlocks = grouping.isBlocked() && isMatrix && grouping.axis == 1;
    const bool hasWholeBlocks = hasRowBlocks && grouping.length % grouping.blockSize == 0;
    const bool hasKernelBlocks =
        hasRowBlocks && grouping.blockSize >= 16 && std::has_single_bit(grouping.blockSize);
    // MatMulNBits pads a row's zero points to whole bytes, and GatherBlockQuantized does not.
    const bool packsAlike = info.bits == 8
        || (info.bits == 4 && (grouping.blocks % 2 == 0 || quantizer.rule.symmetric));
    if (traitsOf(destination.form).packsBlocks && hasKernelBlocks && hasWholeBlocks && packsAlike)
        return TableLookup::NBitsBlocks;
    if (info.bits >= 8)
        return !grouping.isBlocked() || hasRowBlocks ? TableLookup::Codes : TableLookup::None;
    const bool hasRowScales = isMatrix && !grouping.isBlocked() && grouping.axis == 0;
    return dialect.hasMicrosoftOperators && info.bits == 4 && (hasKernelBlocks || hasRowScales)
        ? TableLookup::Blocks
        : TableLookup::None;
}

void planLookup(const Layer& layer, const Destination& destination, LayerPlan& plan)
{
    plan.lookup =
        lookupFor(layer.weights.front(), plan.weights.front().value_or(Quantizer()), destination);
    plan.form = destination.form;
    if (plan.lookup != TableLookup::None || traitsOf(destination.form).expandsAtLoad)
        return;
    // In the form Qdq, a runtime whose kernels are not known gets the plain DequantizeLinear.
    const bool isStored = canBeStored(destination, plan)
        && (destination.form != Form::Qdq || profileOf(destination.target).fusesQuantizers);
    plan.form = isStored ? Form::Storage : Form::Qdq;
    if (isStored)
        plan.notes.emplace_back(
            "no operator looks up such codes, so the whole table is expanded at load");
}

} // namespace

void planLayerForm(const Model& model, const Layer& layer, const Destination& destination,
                   LayerPlan& plan)
{
    if (!plan.isQuantized())
        return;
    if (kindOf(layer) == LayerKind::Lookup) {
        planLookup(layer, destination, plan);
        return;
    }
    const Node& node = model.nodeOf(layer);
    planArithmetic(model, node, layer, destination, plan);
    if (const std::optional<std::string> obstacle =
            whyNotInForm(model, node, layer, destination, plan)) {
        fallBack(layer, destination, *obstacle, plan);
        return;
    }
    plan.form = destination.form;
    // A subgraph may run at every step of a loop or a decoder, and the runtime folds no
    // DequantizeLinear. A rule that names the form still gets it.
    if (layer.isNested && plan.form == Form::Qdq && !plan.asked.form
        && profileOf(destination.target).fusesQuantizers && canBeStored(destination, plan))
        plan.form = Form::Storage;
    if (traitsOf(plan.form).roundsInKernel)
        roundInputAsNBitsDoes(plan);
}

} // namespace quantscope
