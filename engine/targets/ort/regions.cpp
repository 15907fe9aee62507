#include "engine/targets/ort/regions.h"

#include "engine/model/operators.h"
#include "engine/plan/result_quantizers.h"
#include "engine/targets/ort/outlets.h"

#include <algorithm>
#include <ranges>

namespace quantscope {
namespace {

/// Whether ONNX Runtime's optimizer may move a DequantizeLinear past this node, or remove the node.
bool isSeenThrough(const Node& node, const GraphIndex& index)
{
    if (node.isAnyOf({"Add", "Sub", "Mul", "Div"})) {
        return std::ranges::any_of(node.inputs, [&](const std::string& name) {
            const Tensor* constant = index.constant(name);
            return constant != nullptr && constant->size() == 1;
        });
    }
    return node.isAnyOf({"MaxPool", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice",
                         "Flatten", "Identity", "Dropout", "Cast", "Expand", "Pad"});
}

class RegionPlacer {
public:
    RegionPlacer(const PassInput& input, Plan& plan)
        : m_input(input)
        , m_model(input.model)
        , m_plan(plan)
    {
        for (const std::size_t node :
             std::views::iota(std::size_t{0}, m_model.graph().nodes.size()) | std::views::reverse)
            traceBack(node);
    }

    void place()
    {
        for (const Outlet& outlet : findOutlets(m_model.graph(), m_model.index(), m_model.layers()))
            quantizeOutlet(m_input, outlet, paramsFor(outlet), m_plan);
    }

private:
    /// The quantizer on one input of a node; null if the node is no layer or reads it in float.
    [[nodiscard]] const ActivationParams* quantizerAt(GraphIndex::Use use) const
    {
        const std::optional<std::size_t> layer = m_model.layerAt(use.node);
        if (!layer)
            return nullptr;
        const std::vector<LayerActivation>& activations = m_model.layers()[*layer].activations;
        for (std::size_t i = 0; i < activations.size(); ++i) {
            if (const auto& params = m_plan.layers[*layer].inputs[i]; params
                && activations[i].input == use.input
                && !traitsOf(m_plan.layers[*layer].form).roundsInKernel)
                return &*params;
        }
        return nullptr;
    }

    /// Passes what is known of a node's outputs on to its inputs.
    void traceBack(std::size_t position)
    {
        const Node& node = m_model.graph().nodes[position];
        const auto anyOutputIn = [&](const std::unordered_set<std::string>& values) {
            return std::ranges::any_of(
                node.outputs, [&](const std::string& name) { return values.contains(name); });
        };
        const OperatorInfo& info = operatorOf(node);
        if (info.isLayer() && info.kind != LayerKind::Lookup) {
            for (std::size_t input = 0; input < node.inputs.size(); ++input)
                (quantizerAt({position, input}) != nullptr ? m_reachesQuantized : m_reachesFloat)
                    .insert(node.inputs[input]);
            return;
        }
        if (info.readsOnlyShape)
            return;
        if (info.magnifiesErrors || anyOutputIn(m_reachesMagnifier))
            m_reachesMagnifier.insert(node.inputs.begin(), node.inputs.end());
        if (anyOutputIn(m_reachesQuantized))
            m_reachesQuantized.insert(node.inputs.begin(), node.inputs.end());
        if (isSeenThrough(node, m_model.index()) && anyOutputIn(m_reachesFloat))
            m_reachesFloat.insert(node.inputs.begin(), node.inputs.end());
    }

    /// The scheme of the node's inputs, if it could compute on integers.
    [[nodiscard]] std::optional<Scheme> integerScheme(std::size_t position) const
    {
        if (const std::optional<std::size_t> layer = m_model.layerAt(position))
            return fixedIntegerScheme(m_plan.layers[*layer]);
        std::optional<Scheme> scheme;
        for (const std::string& input : m_model.graph().nodes[position].inputs) {
            const auto coded = m_plan.coded.find(input);
            if (coded == m_plan.coded.end()
                || (scheme && scheme->format != coded->second.scheme.format))
                return std::nullopt;
            scheme = coded->second.scheme;
        }
        return scheme;
    }

    [[nodiscard]] std::optional<ActivationParams> paramsFor(const Outlet& outlet) const
    {
        const std::string& end = outlet.end();
        const std::optional<Scheme> scheme = integerScheme(outlet.node);
        if (!scheme || m_model.index().escapes(end) || !m_reachesQuantized.contains(end)
            || m_reachesFloat.contains(end) || m_reachesMagnifier.contains(end))
            return std::nullopt;

        // Layers that read the value must get what their own schemes promise.
        const ActivationParams* shared = nullptr;
        bool onlyLayers = true;
        for (const GraphIndex::Use use : m_model.index().uses(end)) {
            const ActivationParams* params = quantizerAt(use);
            onlyLayers = onlyLayers && params != nullptr;
            if (params != nullptr
                && (!params->isBytePerTensor() || (shared != nullptr && *shared != *params)))
                return std::nullopt;
            shared = params != nullptr ? params : shared;
        }
        // Products have integer kernels with a float result.
        if (!onlyLayers && operatorOf(m_model.graph().nodes[outlet.node]).isProduct())
            return std::nullopt;
        return shared != nullptr ? *shared : resultParams(m_input, end, *scheme);
    }

    const PassInput& m_input;
    const Model& m_model;
    Plan& m_plan;
    /// Values that flow into a quantized input of a layer, through anything but another layer.
    std::unordered_set<std::string> m_reachesQuantized;
    /// Values that a layer reads in float, directly or as good as.
    std::unordered_set<std::string> m_reachesFloat;
    /// Values that flow into a node that magnifies errors, through anything but a layer.
    std::unordered_set<std::string> m_reachesMagnifier;
};

} // namespace

void placeIntegerRegions(const PassInput& input, Plan& plan)
{
    if (!input.calibration.activations.empty())
        RegionPlacer(input, plan).place();
}

} // namespace quantscope
