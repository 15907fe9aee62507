#include "engine/plan/output_placement.h"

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

/// Whether a rounding error in the node's input can come out of it many times larger.
bool magnifiesErrors(const Node& node)
{
    return node.isAnyOf({"Log", "Exp", "Softmax", "LogSoftmax", "Hardmax", "Sin", "Cos", "Tan",
                         "ArgMax", "ArgMin", "TopK", "GridSample", "Floor", "Ceil", "Round",
                         "Sign"});
}

class Placer {
public:
    Placer(const Model& model, const std::vector<LayerPlan>& layers, const Calibration& calibration,
           const Backend& backend)
        : m_model(model)
        , m_layers(layers)
        , m_calibration(calibration)
        , m_backend(backend)
    {
        for (const std::size_t node :
             std::views::iota(std::size_t{0}, model.graph().nodes.size()) | std::views::reverse)
            traceBack(node);
    }

    [[nodiscard]] CodedValues place(Target target) &&
    {
        for (const Outlet& outlet : m_model.outlets()) {
            std::optional<ActivationParams> params =
                target == Target::Ort ? paramsFor(outlet) : std::nullopt;
            if (const std::optional<Scheme> scheme = demandedScheme(outlet);
                scheme && (!params || params->params.format != scheme->format))
                params = ownParams(outlet.end(), *scheme);
            if (params) {
                params->params.codes = fullCodeRange(params->params.format);
                for (const std::string& value : outlet.values)
                    m_coded.emplace(value, *params);
            }
        }
        return std::move(m_coded);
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
            if (const auto& params = m_layers[*layer].inputs[i];
                params && activations[i].input == use.input)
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
        if (isLayerOperator(node) && !node.is("Gather")) {
            for (std::size_t input = 0; input < node.inputs.size(); ++input)
                (quantizerAt({position, input}) != nullptr ? m_reachesQuantized : m_reachesFloat)
                    .insert(node.inputs[input]);
            return;
        }
        if (node.isAnyOf({"Shape", "Size"}))
            return;
        if (magnifiesErrors(node) || anyOutputIn(m_reachesMagnifier))
            m_reachesMagnifier.insert(node.inputs.begin(), node.inputs.end());
        if (anyOutputIn(m_reachesQuantized))
            m_reachesQuantized.insert(node.inputs.begin(), node.inputs.end());
        if (isSeenThrough(node, m_model.index()) && anyOutputIn(m_reachesFloat))
            m_reachesFloat.insert(node.inputs.begin(), node.inputs.end());
    }

    /// The scheme of the node's inputs, if it could compute on integers.
    [[nodiscard]] std::optional<Scheme> integerScheme(std::size_t position) const
    {
        if (const std::optional<std::size_t> layer = m_model.layerAt(position)) {
            const LayerPlan& plan = m_layers[*layer];
            return plan.arithmetic == Arithmetic::Integer && !plan.asked.activations.dynamic
                ? std::optional(plan.asked.activations)
                : std::nullopt;
        }
        std::optional<Scheme> scheme;
        for (const std::string& input : m_model.graph().nodes[position].inputs) {
            const auto coded = m_coded.find(input);
            if (coded == m_coded.end() || (scheme && scheme->format != coded->second.scheme.format))
                return std::nullopt;
            scheme = coded->second.scheme;
        }
        return scheme;
    }

    /// The scheme of the layer's inputs, if its operator cannot leave a float result.
    [[nodiscard]] std::optional<Scheme> demandedScheme(const Outlet& outlet) const
    {
        const std::optional<std::size_t> layer = m_model.layerAt(outlet.node);
        if (!layer || m_layers[*layer].form != Form::QOperator
            || m_model.graph().nodes[outlet.node].is("Gemm"))
            return std::nullopt;
        return integerScheme(outlet.node);
    }

    [[nodiscard]] std::optional<ActivationParams> ownParams(const std::string& value,
                                                            Scheme scheme) const
    {
        scheme.granularity = Granularity::Tensor;
        const ActivationSummary* summary = m_calibration.find(value);
        if (whyNotQuantizable(summary, scheme))
            return std::nullopt;
        // A fixed range was meant for the layer's input.
        if (scheme.method == RangeMethod::Fixed || scheme.method == RangeMethod::Clip)
            scheme.method = RangeMethod::MinMax;
        return chooseActivationParams(*summary, scheme, m_backend);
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
        // These two have integer kernels with a float result.
        if (!onlyLayers && m_model.graph().nodes[outlet.node].isAnyOf({"MatMul", "Gemm"}))
            return std::nullopt;
        return shared != nullptr ? *shared : ownParams(end, *scheme);
    }

    const Model& m_model;
    const std::vector<LayerPlan>& m_layers;
    const Calibration& m_calibration;
    const Backend& m_backend;
    /// Values that flow into a quantized input of a layer, through anything but another layer.
    std::unordered_set<std::string> m_reachesQuantized;
    /// Values that a layer reads in float, directly or as good as.
    std::unordered_set<std::string> m_reachesFloat;
    /// Values that flow into a node that `magnifiesErrors()`, through anything but a layer.
    std::unordered_set<std::string> m_reachesMagnifier;
    CodedValues m_coded;
};

} // namespace

CodedValues placeOutputQuantizers(const Model& model, const std::vector<LayerPlan>& layers,
                                  const Calibration& calibration, const Backend& backend,
                                  Target target)
{
    return Placer(model, layers, calibration, backend).place(target);
}

} // namespace quantscope
