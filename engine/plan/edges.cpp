#include "engine/plan/edges.h"

#include "engine/model/operators.h"
#include "engine/plan/explanations.h"
#include "engine/plan/unsigned_codes.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Whether quantizing the result of `node` clamps it at least as tightly as the node does. The
/// node then changes no code, and the producer before it can meet that quantizer.
bool isAbsorbed(const Node& node, const GraphIndex& index, const QuantParams& params)
{
    if (!operatorOf(node).clamps)
        return false;
    const Range kept = representable(params[0], params.codes);
    if (node.is("Relu"))
        return kept.lower == 0;
    // Before opset 11, the bounds of a Clip are attributes.
    const auto reachesPast = [&](std::size_t input, const char* attribute, float value,
                                 float outward) {
        float limit = node.attributeOr(attribute, outward * FLT_MAX);
        if (!node.input(input).empty()) {
            const Tensor* bound = index.constant(node.input(input));
            if (bound == nullptr || bound->size() != 1 || bound->dtype() != DType::Float32)
                return true;
            limit = bound->values<float>().front();
        }
        return (value - limit) * outward > FLT_EPSILON;
    };
    return !reachesPast(1, "min", kept.lower, -1) && !reachesPast(2, "max", kept.upper, 1);
}

/// Goes through the nodes in running order, and gives each edge its group.
class EdgeWirer {
public:
    EdgeWirer(const Model& model, Plan& plan)
        : m_model(model)
        , m_plan(plan)
    {
    }

    void wire()
    {
        const std::vector<Layer>& layers = m_model.layers();
        std::size_t next = 0;
        forEachNode(m_model.graph(), [&](const Node& node, const NodePlace& place) {
            if (place.scope.empty())
                readCodedValues(node);
            if (next < layers.size() && layers[next].result == node.firstOutput()) {
                m_scope = place.scope;
                wireLayer(node, layers[next], m_plan.layers[next]);
                ++next;
            }
            if (const auto found = m_plan.residuals.find(node.output());
                found != m_plan.residuals.end()) {
                EdgePlan& edge = m_plan.nodes[node.output()].edge(node, found->second.input);
                edge.group = groupFor(edge.value, found->second.params, found->second.dtype);
                edge.reason = "the Add can then be fused into the layer that makes its other term";
            }
            roundAtSource(node);
        });
    }

private:
    void readCodedValues(const Node& node)
    {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            if (const auto source = m_atSource.find(node.inputs[i]); source != m_atSource.end()) {
                EdgePlan& edge = m_plan.nodes[node.firstOutput()].edge(node, i);
                edge.group = source->second;
                edge.reason = "the node that makes it leaves codes";
            }
        }
    }

    void wireLayer(const Node& node, const Layer& layer, const LayerPlan& planned)
    {
        NodePlan& wired = m_plan.nodes[layer.result];
        for (std::size_t i = 0; i < planned.weights.size(); ++i) {
            wired.edge(node, layer.weights[i].input).reason = planned.weights[i]
                ? "the layer's weights are quantized"
                : "the layer's weights stay float";
        }
        for (std::size_t i = 0; i < planned.inputs.size(); ++i)
            wireInput(layer, planned, planned.inputs[i],
                      wired.edge(node, layer.activations[i].input));
        if (layer.hiddenInput && planned.hiddenInput)
            wireInput(layer, planned, planned.hiddenInput,
                      wired.edge(node, layer.hiddenInput->input));
    }

    void wireInput(const Layer& layer, const LayerPlan& planned,
                   std::optional<ActivationParams> params, EdgePlan& edge)
    {
        if (!params) {
            if (!edge.group)
                edge.reason = planned.whyFloatInput(edge.value);
        } else if (traitsOf(planned.form).roundsInKernel || kindOf(layer) == LayerKind::Recurrent) {
            edge.reason = "the layer's kernel quantizes it by itself";
        } else {
            if (edge.input == 1 && planned.saturation == Saturation::Guarded)
                params->params = shiftedToUnsigned(params->params);
            edge.group = groupFor(edge.value, *params, layer.dtype);
            edge.reason = "the layer's inputs are quantized";
        }
    }

    /// Readers in one graph that want the same rounding of a value share one quantizer.
    std::size_t groupFor(const std::string& value, const ActivationParams& params, DType dtype)
    {
        std::optional<std::size_t> after;
        if (const auto source = m_atSource.find(value);
            source != m_atSource.end() && m_scope.empty()) {
            if (params.isBytePerTensor()
                && m_plan.groups[source->second].params.params == params.params)
                return source->second;
            after = source->second;
        }
        std::vector<std::size_t>& known = m_forReaders[{m_scope, value}];
        for (const std::size_t group : known) {
            if (m_plan.groups[group].params == params)
                return group;
        }
        m_plan.groups.push_back({.value = value, .params = params, .after = after, .dtype = dtype});
        return known.emplace_back(m_plan.groups.size() - 1);
    }

    void roundAtSource(const Node& node)
    {
        const std::string& value = node.output();
        const auto coded = m_plan.coded.find(value);
        if (coded == m_plan.coded.end())
            return;
        const GraphIndex& index = m_model.index();
        const QuantParams& params = coded->second.params;
        if (const std::optional<GraphIndex::Use> use = index.soleUse(value)) {
            const Node& next = m_model.graph().nodes[use->node];
            if (m_plan.coded.contains(next.output()) && isAbsorbed(next, index, params)) {
                m_plan.nodes[next.output()].edge(next, use->input).reason =
                    "the quantizer after this node clamps as tightly as it does";
                return;
            }
        }
        m_atSource.emplace(value, m_plan.groups.size());
        m_plan.groups.push_back({.value = value,
                                 .params = coded->second,
                                 .isAtSource = true,
                                 .absorbsProducer = isAbsorbed(node, index, params)});
    }

    const Model& m_model;
    Plan& m_plan;
    std::unordered_map<std::string, std::size_t> m_atSource;
    std::string m_scope; ///< Of the graph that the present layer lies in; see NodePlace.
    std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> m_forReaders;
};

} // namespace

const EdgePlan* NodePlan::edgeAt(std::size_t input) const
{
    const auto found = std::ranges::find(edges, input, &EdgePlan::input);
    return found != edges.end() ? &*found : nullptr;
}

EdgePlan& NodePlan::edge(const Node& node, std::size_t input)
{
    const auto found = std::ranges::lower_bound(edges, input, {}, &EdgePlan::input);
    if (found != edges.end() && found->input == input)
        return *found;
    return *edges.insert(found, {.value = node.input(input), .input = input});
}

void wireEdges(const PassInput& input, Plan& plan)
{
    plan.groups.clear();
    plan.nodes.clear();
    EdgeWirer(input.model, plan).wire();
    explainNodes(input.model, plan);
    for (const Pass& pass : profileOf(plan.destination.target).workarounds)
        pass.run(input, plan);
}

} // namespace quantscope
