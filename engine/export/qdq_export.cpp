#include "engine/export/qdq_export.h"

#include "engine/model/normalize.h"
#include "engine/model/opset_upgrade.h"
#include "engine/plan/saturation.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr std::int64_t perAxisOpset = 13;
constexpr std::int64_t fourBitAndBlockOpset = 21;

/// ONNX Runtime fuses longer blocks into a MatMulNBits that returns garbage.
constexpr std::size_t maxFusedBlockSize = 256;

std::int64_t opsetFor(Format format, const Grouping& grouping)
{
    return infoOf(format).bits < 8 || grouping.isBlocked() ? fourBitAndBlockOpset : perAxisOpset;
}

std::int64_t opsetFor(const Plan& plan)
{
    std::int64_t opset = 0;
    for (const LayerPlan& layer : plan.layers) {
        for (const std::optional<Quantizer>& weight : layer.weights)
            opset = std::max(opset, weight ? opsetFor(weight->scheme.format, weight->grouping) : 0);
        for (const std::optional<ActivationParams>& input : layer.inputs)
            opset =
                std::max(opset, input ? opsetFor(input->params.format, input->params.grouping) : 0);
    }
    return opset;
}

/// Tells quantized tensors apart without keeping them, or their many scales, in memory.
std::string digestOf(const QuantizedTensor& quantized)
{
    const auto hashOf = [](std::span<const std::byte> bytes) {
        return std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    };
    const QuantParams& params = quantized.params;
    return concat(nameOf(quantized.codes.dtype()), toString(quantized.codes.shape()),
                  toString(params.grouping.scaleShape(quantized.codes.shape())),
                  params.grouping.axis, ' ', params.grouping.blockSize, ' ',
                  hashOf(quantized.codes.bytes()), ' ',
                  hashOf(std::as_bytes(std::span(params.scales))), ' ',
                  hashOf(std::as_bytes(std::span(params.zeroPoints))));
}

/// Whether quantizing the result of `node` clamps it at least as tightly as the node does. ONNX
/// Runtime then drops the node, and the producer before it meets that quantizer.
bool isAbsorbed(const Node& node, const GraphIndex& index, const QuantParams& params)
{
    const Range kept = representable(params[0], params.codes);
    if (node.is("Relu"))
        return kept.lower == 0;
    if (!node.is("Clip"))
        return false;
    const auto reachesPast = [&](std::size_t input, float value, float outward) {
        const Tensor* bound = index.constant(node.input(input));
        if (bound == nullptr || bound->size() != 1 || bound->dtype() != DType::Float32)
            return !node.input(input).empty();
        return (value - bound->values<float>().front()) * outward > FLT_EPSILON;
    };
    return !reachesPast(1, kept.lower, -1) && !reachesPast(2, kept.upper, 1);
}

/// Copies a graph's nodes in order, and puts the plan's quantizers between them.
class QdqWriter {
public:
    QdqWriter(Graph& graph, const Model& model, const Plan& plan, const Backend& backend,
              const Job& job, const Keeper& keep)
        : m_model(model)
        , m_plan(plan)
        , m_backend(backend)
        , m_job(job)
        , m_index(graph)
        , m_builder(graph, keep)
        , m_nodes(m_builder.takeNodes())
    {
    }

    void write()
    {
        for (std::size_t i = 0; i < m_plan.layers.size(); ++i)
            m_layerByResult.emplace(m_model.layers()[i].result, i);

        for (const Node& original : m_nodes) {
            Node node = original;
            for (std::string& input : node.inputs) {
                if (const auto coded = m_coded.find(input); coded != m_coded.end())
                    input = coded->second;
            }
            if (isIrregularPool(node) && !m_coded.empty())
                node.inputs[0] = m_builder.fence(node.inputs[0]);
            rewrite(node, original.inputs);
            m_builder.append(std::move(node));
            quantizeOutput(original.output());
        }
    }

private:
    template <typename Params, typename Result = std::string>
    using Made = std::unordered_map<std::string, std::vector<std::pair<Params, Result>>>;

    /// If the node is a layer, puts its quantizers before it; and so in each of its subgraphs.
    void rewrite(Node& node, const std::vector<std::string>& originalInputs)
    {
        if (const auto layer = m_layerByResult.find(node.firstOutput());
            layer != m_layerByResult.end()) {
            m_job.report("Quantizing", layer->second, m_plan.layers.size());
            quantizeLayer(node, originalInputs, m_model.layers()[layer->second],
                          m_plan.layers[layer->second]);
        }
        for (Graph& subgraph : node.subgraphs) {
            // A weight is dequantized in the graph that reads it, so only if that graph runs.
            Made<std::string> outside = std::exchange(m_weights, {});
            m_builder.within(subgraph, [&](std::vector<Node> nodes) {
                for (Node& inner : nodes) {
                    rewrite(inner, std::vector(inner.inputs));
                    m_builder.append(std::move(inner));
                }
            });
            m_weights = std::move(outside);
        }
    }

    /// What `make()` returned for this name and these parameters; it is called only the first time.
    template <typename Params, typename Result, typename Make>
    static Result once(Made<Params, Result>& made, const std::string& name, const Params& params,
                       const Make& make)
    {
        for (const auto& [earlier, result] : made[name]) {
            if (earlier == params)
                return result;
        }
        return made[name].emplace_back(params, make()).second;
    }

    void quantizeLayer(Node& node, const std::vector<std::string>& original, const Layer& layer,
                       const LayerPlan& plan)
    {
        float inputScale = 1;
        for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
            if (const std::optional<ActivationParams>& params = plan.inputs[i]) {
                const std::size_t slot = layer.activations[i].input;
                node.inputs[slot] = quantizedInput(original[slot], *params, plan.arithmetic);
                inputScale = params->params.scales.front();
            }
        }
        for (std::size_t i = 0; i < plan.weights.size(); ++i) {
            const std::optional<Quantizer>& quantizer = plan.weights[i];
            if (!quantizer)
                continue;
            const LayerWeight& weight = layer.weights[i];
            QuantizedTensor quantized = about("The weight " + inQuotes(weight.name), [&] {
                return m_backend.quantize(weight.values, *quantizer, m_job);
            });
            if (plan.saturation == Saturation::Guarded)
                quantized = shiftedToUnsigned(std::move(quantized));
            node.inputs[weight.input] = quantizedWeight(layer, weight, quantized);
            if (!plan.bias.empty())
                node.inputs[biasInput] = m_builder.storeBias(
                    original[biasInput],
                    quantizeBias(plan.bias, inputScale, quantized.params.scales));
        }
        if (node.is("MatMul") && plan.arithmetic == Arithmetic::Integer)
            keepApartFromAdd(node);
    }

    /// Whether `value` comes from a part that the model had quantized already. A quantizer right
    /// behind it would change how ONNX Runtime runs that part.
    [[nodiscard]] bool followsOwnQuantizer(const std::string& value) const
    {
        const auto isDequantized = [this](const std::string& name) {
            const std::optional<std::size_t> producer = m_index.producer(name);
            return producer && m_nodes[*producer].op == "DequantizeLinear";
        };
        std::optional<std::size_t> at = m_index.producer(value);
        while (at && commutesWithRounding(m_nodes[*at]))
            at = m_index.producer(m_nodes[*at].input(0));
        return at
            && (m_nodes[*at].op == "DequantizeLinear"
                || std::ranges::any_of(m_nodes[*at].inputs, isDequantized));
    }

    std::string quantizedInput(const std::string& value, const ActivationParams& params,
                               Arithmetic arithmetic)
    {
        const auto coded = m_coded.find(value);
        const std::string rounded =
            coded != m_coded.end() ? coded->second : once(m_inputs, value, params, [&] {
                // The optimizer takes every quantizer for 8 bits per tensor: it drops a Relu before
                // one, and moves it above a MaxPool that has no kernel for it.
                const bool fenced = !params.isBytePerTensor() || followsOwnQuantizer(value);
                return m_builder.round(fenced ? m_builder.fence(value) : value, params);
            });
        return arithmetic == Arithmetic::Float ? m_builder.fence(rounded) : rounded;
    }

    std::string quantizedWeight(const Layer& layer, const LayerWeight& weight,
                                const QuantizedTensor& quantized)
    {
        const std::string digest = digestOf(quantized);
        const std::string restored = once(m_weights, weight.name, digest, [&] {
            const auto store = [&] { return m_builder.storeWeight(weight.name, quantized); };
            // Branches often hold copies of one weight under different names.
            return m_builder.dequantize(
                once(m_stored, layer.isNested ? "" : weight.name, digest, store),
                weight.values.dtype());
        });
        const Grouping& grouping = quantized.params.grouping;
        // In a subgraph that fusion fails to load, since it looks for the weight there alone.
        const bool misfused = (layer.op == "MatMul" || layer.op == "Gemm")
            && (layer.isNested || (grouping.isBlocked() && grouping.blockSize > maxFusedBlockSize));
        return misfused ? m_builder.fence(restored) : restored;
    }

    /// ONNX Runtime would merge the MatMul and an Add after it into a float Gemm. Sum adds as well.
    void keepApartFromAdd(const Node& matMul)
    {
        const std::optional<GraphIndex::Use> use = m_index.soleUse(matMul.output());
        if (use && m_nodes[use->node].is("Add") && !m_plan.coded.contains(matMul.output()))
            m_nodes[use->node].op = "Sum";
    }

    void quantizeOutput(const std::string& value)
    {
        const auto coded = m_plan.coded.find(value);
        if (coded == m_plan.coded.end())
            return;
        if (const std::optional<GraphIndex::Use> use = m_index.soleUse(value)) {
            const Node& next = m_nodes[use->node];
            if (m_plan.coded.contains(next.output())
                && isAbsorbed(next, m_index, coded->second.params))
                return;
        }
        m_coded.emplace(value, m_builder.round(value, coded->second));
    }

    const Model& m_model;
    const Plan& m_plan;
    const Backend& m_backend;
    const Job& m_job;
    GraphIndex m_index;
    QdqBuilder m_builder;
    std::vector<Node> m_nodes;
    std::unordered_map<std::string, std::string> m_coded; ///< What to read in a value's place.
    Made<ActivationParams> m_inputs;
    Made<std::string> m_weights; ///< In the graph that is being written.
    Made<std::string, QdqBuilder::Weight> m_stored;
    /// A change of opset moves nodes and may rename a layer's inputs, but not its result.
    std::unordered_map<std::string, std::size_t> m_layerByResult;
};

} // namespace

GraphFile buildQdqModel(const Model& model, const Plan& plan, const Backend& backend,
                        const Job& job, const Keeper& keep)
{
    GraphFile file = model.file();
    if (const std::int64_t opset = opsetFor(plan); opset > file.opset()) {
        job.report(concat("Converting to opset ", opset));
        file = upgradeOpset(std::move(file), opset);
        normalize(file); // The converter puts new operands in Constant nodes.
    }
    QdqWriter(file.graph, model, plan, backend, job, keep).write();
    removeUnusedConstants(file.graph);
    return file;
}

} // namespace quantscope
