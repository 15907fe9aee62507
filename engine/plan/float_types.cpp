// In a float16 export, a node stays in float32, with no cast between such neighbours, if:
//
// - an input, a weight or a result exceeds a quarter of 65,504 on the calibration data, or is
//   nonzero and never reaches 2^-14, or it is a mean whose sum exceeds that quarter;
// - it is a normalization, fused or spelled out, or works with an epsilon that float16 would lose;
// - it works out an angle, an index or a size, as rotary positions do;
// - its operator has no float16, or all its neighbours stay in float32;
// - it is a layer with quantized inputs, or carries on from one, so that its scales stay exact and
//   its quantizers can be fused;
// - for TensorRT, it lies in a Loop or a Scan, on whose casts the builder fails;
// - a rule says so.
#include "engine/plan/float_types.h"

#include "engine/model/operators.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

using Cause = NodeType::Cause;

bool hasCause(const FloatTypes& types, const std::string& firstOutput, Cause cause)
{
    const NodeType* type = types.find(firstOutput);
    return type != nullptr && type->cause == cause;
}

/// A cast between a quantizer and the nodes that it is fused with would prevent the fusion.
void keepAroundQuantizers(const Model& model, const Plan& plan, FloatTypes& types)
{
    const auto keep = [&types](const std::string& result, const char* reason) {
        if (const auto found = types.nodes.find(result); found != types.nodes.end()) {
            found->second.cause = Cause::Quantizers;
            found->second.reason = reason;
        }
    };
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        if (plan.layers[i].quantizesInputs() && !traitsOf(plan.layers[i].form).roundsInKernel)
            keep(model.layers()[i].result, "it runs on codes, whose scales are float32");
    }
    const GraphIndex& index = model.index();
    for (const Node& node : model.graph().nodes) {
        const OperatorInfo& info = operatorOf(node);
        const auto isFromCodes = [&](const std::string& input) {
            return hasCause(types, input, Cause::Quantizers);
        };
        const auto fitsCodes = [&](const std::string& input) {
            return isFromCodes(input) || !index.producer(input) || types.find(input) == nullptr;
        };
        const bool carriesOn = (info.passesCodes || info.runsOnCodes)
            && std::ranges::any_of(node.inputs, isFromCodes)
            && std::ranges::all_of(node.inputs, fitsCodes);
        if (carriesOn || plan.coded.contains(node.output())
            || plan.residuals.contains(node.output()))
            keep(node.output(), "it carries on from a layer that runs on codes");
    }
}

void keepLoops(const Graph& graph, bool isInLoop, FloatTypes& types)
{
    for (const Node& node : graph.nodes) {
        if (const auto type = types.nodes.find(node.firstOutput());
            isInLoop && type != types.nodes.end())
            type->second.keep(Cause::Operator, "the target fails to build a loop that holds casts");
        for (const Graph& body : node.subgraphs)
            keepLoops(body, isInLoop || !node.is("If"), types);
    }
}

/// Returns the nodes that the rules put in float16.
std::unordered_set<std::string> applyRules(const std::vector<TypeRule>& rules, FloatTypes& types)
{
    std::unordered_set<std::string> forced;
    for (const TypeRule& rule : rules) {
        bool isMatched = false;
        for (auto& [result, type] : types.nodes) {
            if (!matchesNode(rule.match, type.id, type.op))
                continue;
            isMatched = true;
            if (type.cause == Cause::Operator || type.cause == Cause::Quantizers)
                continue;
            type.cause = Cause::None;
            type.reason.clear();
            if (rule.type == DType::Float32)
                type.keep(Cause::Rule, "a rule keeps it there");
            else
                forced.insert(result);
        }
        if (!isMatched)
            throw badInput("The pattern ", inQuotes(rule.match),
                           " matches no node that computes in float32.");
    }
    return forced;
}

/// A single cheap node is not worth the two casts around it.
void keepIslands(const Model& model, const std::unordered_set<std::string>& forced,
                 FloatTypes& types)
{
    const Graph flat = flattened(model.graph());
    const GraphIndex index(flat);
    const auto isHalf = [&](std::size_t node) {
        return hasCause(types, flat.nodes[node].firstOutput(), Cause::None);
    };
    for (std::size_t i = 0; i < flat.nodes.size(); ++i) {
        const Node& node = flat.nodes[i];
        if (!isHalf(i) || operatorOf(node).isLayer() || forced.contains(node.firstOutput()))
            continue;
        const auto isFromHalf = [&](const std::string& input) {
            return index.producer(input) && isHalf(index.producer(input).value_or(0));
        };
        const auto goesToHalf = [&](const std::string& output) {
            return std::ranges::any_of(index.uses(output), isHalf, &GraphIndex::Use::node);
        };
        if (std::ranges::none_of(node.inputs, isFromHalf)
            && std::ranges::none_of(node.outputs, goesToHalf))
            types.nodes.at(node.firstOutput()).keep(Cause::Neighbours, "all its neighbours do");
    }
}

std::vector<Skipped> keptIn(const Graph& graph, const FloatTypes& types)
{
    std::vector<Skipped> kept;
    forEachNode(graph, [&](const Node& node, const NodePlace& /*place*/) {
        const NodeType* type = types.find(node.firstOutput());
        if (type != nullptr && !type->isFloat16())
            kept.push_back({type->id, type->reason});
    });
    return kept;
}

} // namespace

const NodeType* FloatTypes::find(const std::string& firstOutput) const
{
    const auto found = nodes.find(firstOutput);
    return found == nodes.end() ? nullptr : &found->second;
}

std::string FloatTypes::summary() const
{
    return concat("It has ", countOf(nodes.size() - kept.size(), "node"), " in float16, and ",
                  kept.size(), " in float32.");
}

void planFloatTypes(const Model& model, FloatTypes safe, Plan& plan)
{
    keepAroundQuantizers(model, plan, safe);
    if (!profileOf(plan.destination.target).dialect.castsInLoops)
        keepLoops(model.graph(), false, safe);
    keepIslands(model, applyRules(plan.destination.typeRules, safe), safe);
    if (std::ranges::none_of(safe.nodes, [](const auto& node) { return node.second.isFloat16(); }))
        return;
    std::erase(plan.warnings, noLayerWarning);
    std::ranges::copy(safe.warnings, std::back_inserter(plan.warnings));
    safe.kept = keptIn(model.graph(), safe);
    plan.floatTypes = std::move(safe);
}

} // namespace quantscope
