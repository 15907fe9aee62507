#include "engine/plan/layer_plan.h"

#include "engine/plan/integer_bias.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr auto isSet = [](const auto& optional) { return optional.has_value(); };

void planWeights(const Layer& layer, Convention convention, LayerPlan& plan)
{
    plan.weights.resize(layer.weights.size());
    if (plan.asked.weights.isNone())
        return;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        const LayerWeight& weight = layer.weights[i];
        const Quantizer quantizer = about("The weight " + inQuotes(weight.name), [&] {
            for (const Scheme& later : plan.asked.weights.laterStages)
                static_cast<void>(groupingFor(later, weight.values.shape(), weight.axes));
            return Quantizer::fit(plan.asked.weights, Role::Weight, weight.values.shape(),
                                  weight.axes, convention);
        });
        const Grouping& grouping = quantizer.grouping;
        if (grouping.isBlocked()
            && quantizer.storedBits() >= 8.0 * static_cast<double>(weight.values.byteSize())) {
            plan.notes.push_back(
                concat("its blocks hold ",
                       countOf(std::min(grouping.length, grouping.blockSize), "weight"),
                       " each, so with their scales they take more room than float"));
        }
        plan.weights[i] = quantizer;
    }
}

/// How the note on an input that stays float begins.
std::string floatInputNote(const std::string& name)
{
    return concat("its input ", inQuotes(name), " stays float: ");
}

void planInputs(const Layer& layer, const TargetProfile& profile, const Calibration* calibration,
                const Backend& backend, LayerPlan& plan)
{
    plan.inputs.resize(layer.activations.size());
    const Scheme& scheme = plan.asked.activations;
    const bool isMeasured = !needsNoCalibration(scheme);
    if (scheme.isNone() || (isMeasured && calibration == nullptr)
        || (scheme.granularity == Granularity::Block && !scheme.dynamic))
        return;
    if (layer.isNested && kindOf(layer) != LayerKind::Lookup)
        plan.notes.emplace_back(
            "its input stays float: values inside a subgraph cannot be observed");
    static const ActivationSummary unseen;
    for (std::size_t i = 0; i < layer.activations.size(); ++i) {
        const std::string& name = layer.activations[i].name;
        const ActivationSummary* summary = isMeasured ? calibration->find(name) : &unseen;
        std::optional<std::string> obstacle =
            profile.whyFloatInputs != nullptr ? profile.whyFloatInputs(layer) : std::nullopt;
        if (!obstacle && isMeasured)
            obstacle = whyNotQuantizable(summary, scheme);
        if (obstacle)
            plan.notes.push_back(floatInputNote(name) + *obstacle);
        else
            plan.inputs[i] = chooseActivationParams(*summary, scheme, backend);
    }
}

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

/// Whether the weight's values can be looked up as codes, and their scales beside them.
bool isPlainTable(const LayerWeight& weight, const Quantizer& quantizer)
{
    return weight.axes.channel == 0
        && (quantizer.grouping.granularity == Granularity::Tensor || quantizer.grouping.axis == 0);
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

void planArithmetic(const Model& model, const Layer& layer, const Destination& destination,
                    LayerPlan& plan)
{
    const Node& node = model.graph().nodes[layer.node];
    const TargetProfile& profile = profileOf(destination.target);
    const bool hasOperators = destination.form == Form::QOperator;
    const bool isDynamic = hasOperators && plan.asked.activations.dynamic;
    const auto isByte = [isDynamic](const std::optional<ActivationParams>& input) {
        return input && (isDynamic || input->isBytePerTensor());
    };
    if ((!profile.fusesQuantizers && !hasOperators) || plan.inputs.empty()
        || !std::ranges::all_of(plan.inputs, isByte) || !hasPlainAttributes(node))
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

/// Why the layer is no product with a matrix on the right and perhaps a bias, as a clause.
std::optional<std::string> whyNotNBits(const Node& node, const Layer& layer)
{
    if (layer.weights.size() != 1 || layer.weights.front().input != 1
        || layer.weights.front().values.rank() != 2)
        return "its weight is not a matrix on the right";
    if (kindOf(layer) == LayerKind::Gemm && layer.isNested)
        return "it is a Gemm inside a subgraph";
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
    if (kindOf(layer) == LayerKind::Lookup && quantizer) {
        if (isPlainTable(layer.weights.front(), *quantizer))
            return std::nullopt;
        return "its entries and their scales do not both lie along axis 0";
    }
    if (plan.arithmetic == Arithmetic::Integer)
        return std::nullopt;
    if (plan.inputs.empty() || !std::ranges::all_of(plan.inputs, isSet))
        return "it has a float input";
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

void planForm(const Model& model, const Layer& layer, const Destination& destination,
              LayerPlan& plan)
{
    if (destination.form == Form::Qdq || !plan.isQuantized())
        return;
    const Node& node = model.graph().nodes[layer.node];
    std::optional<std::string> obstacle = concat("the form has no ", layer.op);
    if (takesForm(destination, layer.op))
        obstacle = destination.form == Form::NBits ? whyNotNBits(node, layer)
                                                   : whyNoOperator(node, layer, plan);
    if (obstacle)
        plan.notes.push_back(concat("it does not fit ", titleOf(destination.form),
                                    ", so it is written with DequantizeLinear: ", *obstacle));
    else
        plan.form = destination.form;
}

/// Why the destination leaves this layer in float, though it takes its schemes.
std::optional<std::string> whyLeftOut(const Layer& layer, const LayerPlan& plan,
                                      const Destination& destination)
{
    const bool constantBOnly = destination.constantBOnly.value_or(
        destination.form == Form::QOperator && plan.asked.activations.dynamic);
    if (constantBOnly && kindOf(layer) == LayerKind::MatMul
        && std::ranges::count(layer.weights, 1, &LayerWeight::input) == 0)
        return "only MatMuls whose second input is constant were to be quantized";
    const TargetProfile& profile = profileOf(destination.target);
    return profile.whyFloatLayer != nullptr ? profile.whyFloatLayer(layer, plan) : std::nullopt;
}

} // namespace

LayerSchemes LayerPlan::applied() const
{
    LayerSchemes schemes{quantizesWeights() ? asked.weights : Scheme(), {}};
    for (const std::optional<ActivationParams>& input : inputs) {
        if (input)
            schemes.activations = input->scheme;
    }
    return schemes;
}

bool LayerPlan::quantizesWeights() const
{
    return std::ranges::any_of(weights, isSet);
}

bool LayerPlan::quantizesInputs() const
{
    return std::ranges::any_of(inputs, isSet);
}

const QuantizedTensor* LayerPlan::fittedCodes(std::size_t weight) const
{
    if (weight != 0 || !recovered)
        return nullptr;
    const std::optional<QuantizedTensor>& codes = recovered->weight;
    return codes ? &*codes : nullptr;
}

std::string LayerPlan::whyFloat(const Layer& layer) const
{
    if (!notes.empty() && (!layer.isNested || !asked.weights.isNone()))
        return notes.front();
    if (asked.isFloat())
        return "it was chosen to stay float";
    if (layer.weights.empty())
        return "it has no weights, and its activations were not to be quantized";
    return "its weights were chosen to stay float, and it reads no activations";
}

std::string LayerPlan::whyFloatInput(const std::string& name) const
{
    if (asked.activations.isNone())
        return "it was chosen to stay float";
    const std::string start = floatInputNote(name);
    for (const std::string& note : notes) {
        if (note.starts_with(start))
            return note.substr(start.size());
    }
    return notes.empty() ? "its scales cannot be fixed in advance" : notes.front();
}

LayerPlan planLayer(const Model& model, const Layer& layer, const LayerSchemes& schemes,
                    const Calibration* calibration, const Backend& backend,
                    const Destination& destination,
                    const std::shared_ptr<const LayerOverride>& recovered)
{
    LayerPlan plan{.asked = schemes};
    if (recovered && recovered->scheme == schemes.weights)
        plan.recovered = recovered;
    planWeights(layer, destination.convention, plan);
    planInputs(layer, profileOf(destination.target), calibration, backend, plan);
    if (const std::optional<std::string> reason =
            plan.isQuantized() ? whyLeftOut(layer, plan, destination) : std::nullopt) {
        return {.asked = schemes,
                .weights = decltype(plan.weights)(layer.weights.size()),
                .inputs = decltype(plan.inputs)(layer.activations.size()),
                .notes = {*reason}};
    }
    planArithmetic(model, layer, destination, plan);
    planForm(model, layer, destination, plan);
    return plan;
}

} // namespace quantscope
