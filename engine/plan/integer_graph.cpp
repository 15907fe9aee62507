#include "engine/plan/integer_graph.h"

#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Unset if no layer's inputs are quantized.
std::optional<Format> widestFormatOf(const Plan& plan)
{
    std::optional<Format> widest;
    for (const QuantizerGroup& group : plan.groups) {
        if (const Format format = group.params.params.format;
            !widest || infoOf(format).bits > infoOf(*widest).bits)
            widest = format;
    }
    return widest;
}

/// As a clause; empty if nothing keeps the node from integers.
std::string whyInFloat(const Node& node, const GraphFacts& facts, const Plan& plan,
                       const std::unordered_map<std::string, std::string>& floatLayers)
{
    if (const auto layer = floatLayers.find(node.firstOutput()); layer != floatLayers.end())
        return layer->second;
    for (const auto* names : {&node.inputs, &node.outputs}) {
        for (const std::string& name : *names) {
            const bool isBound = names == &node.inputs && (selectsOperands(node) || node.is("Clip"))
                && facts.infiniteConstants.contains(name);
            if (!isBound
                && (facts.notFinite.contains(name) || facts.infiniteConstants.contains(name)))
                return concat(inQuotes(name), " holds NaN or infinity");
        }
    }
    const std::optional<Scheme> rule =
        plan.coded.contains(node.output()) ? std::nullopt : plan.ruleFor(node.output());
    return rule && rule->isNone() ? "a rule leaves its result in float" : "";
}

std::unordered_map<std::string, std::string> floatLayersOf(const Model& model, const Plan& plan)
{
    std::unordered_map<std::string, std::string> reasons;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = model.layers()[i];
        const LayerPlan& planned = plan.layers[i];
        if (!planned.isQuantized())
            reasons.emplace(layer.result, planned.whyFloat(layer));
        else if (!layer.weights.empty() && !planned.quantizesWeights())
            reasons.emplace(layer.result, "its weights were chosen to stay float");
        for (std::size_t k = 0; k < layer.activations.size(); ++k) {
            if (!planned.inputs[k])
                reasons.emplace(layer.result,
                                "its input stays float: "
                                    + planned.whyFloatInput(layer.activations[k].name));
        }
    }
    return reasons;
}

} // namespace

ActivationParams paramsForRange(Range range, Format format)
{
    const Scheme scheme{.format = format, .symmetric = false};
    const Quantizer single{scheme, scaleRuleFor(scheme, Role::Activation), Grouping::perTensor({})};
    GroupRanges ranges(1);
    ranges.set(0, range);
    return {scheme, single.paramsFor(ranges)};
}

void planIntegerGraph(const Model& model, std::shared_ptr<const GraphFacts> facts, Plan& plan)
{
    const TargetProfile& target = profileOf(plan.destination.target);
    const Format format =
        widestFormatOf(plan).value_or(target.usualActivations.value_or(Format::UInt16));
    IntegerGraph planned;
    for (const auto& [name, range] : facts->ranges)
        planned.values.emplace(name, paramsForRange(range, format));
    const auto floatLayers = floatLayersOf(model, plan);
    for (const Node& node : facts->graph.nodes) {
        const std::string id = node.name.empty() ? node.firstOutput() : node.name;
        if (const std::string cause = whyInFloat(node, *facts, plan, floatLayers); !cause.empty()) {
            planned.floatNodes.insert(node.firstOutput());
            planned.fallbacks.push_back({id, "it computes in float, because " + cause});
        } else if (const std::optional<std::string> refusal = target.whyNotOnIntegers(node)) {
            planned.floatNodes.insert(node.firstOutput());
            planned.fallbacks.push_back({id, *refusal});
        }
    }
    if (const std::size_t count = planned.fallbacks.size(); count > 0)
        plan.warnings.push_back(concat(
            countOf(count, "node"), " will fall back to float or to the CPU. The first is ",
            inQuotes(planned.fallbacks.front().id), ": ", planned.fallbacks.front().reason, '.'));
    // Every constant becomes codes, unless its reader is among the fallbacks.
    for (const Skipped& other : model.otherWeights())
        std::erase_if(plan.skipped, [&other](const Skipped& each) { return each.id == other.id; });
    planned.facts = std::move(facts);
    plan.integerGraph = std::move(planned);
}

} // namespace quantscope
