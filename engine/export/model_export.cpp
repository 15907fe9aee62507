#include "engine/export/model_export.h"

#include "engine/export/nbits_form.h"
#include "engine/export/qoperator_form.h"
#include "engine/export/required_opset.h"
#include "engine/export/rounding_nodes.h"
#include "engine/model/normalize.h"
#include "engine/model/opset_upgrade.h"
#include "engine/plan/saturation.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// ONNX Runtime fuses longer blocks into a MatMulNBits that returns garbage.
constexpr std::size_t maxFusedBlockSize = 256;

/// Whether it takes a fence to keep a product's weight out of a MatMulNBits of ONNX Runtime's
/// making.
bool fusesAnyway(const std::vector<QuantizedTensor>& stages, bool spelledUnfusable)
{
    const auto& [codes, params] = stages.front();
    // The one scale of a single column passes for one per channel, however it is spelled.
    // A later stage is folded into a constant, with a DequantizeLinear of the usual spelling.
    return stages.size() > 1 || (spelledUnfusable && codes.shape().back() == 1)
        || (params.grouping.isBlocked() && params.grouping.blockSize > maxFusedBlockSize);
}

/// A single block is quantized as a whole tensor is, but TensorRT has these formats only in blocks.
void spellOutBlocks(std::vector<QuantizedTensor>& stages, const Scheme& scheme,
                    const TensorAxes& axes)
{
    const std::vector<Scheme> schemes = scheme.stages();
    for (std::size_t i = 0; i < stages.size(); ++i) {
        if (schemes[i].granularity == Granularity::Block)
            stages[i].params.grouping = groupingFor(schemes[i], stages[i].codes.shape(), axes);
    }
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

/// Whether ONNX Runtime, finding `node` between two quantizers, would run it on codes with another
/// result. Only a QLinear operator leaves codes before a Softmax.
bool differsOnCodes(const Node& node, Form form)
{
    return isIrregularPool(node) || (node.is("Softmax") && form == Form::QOperator)
        || (node.is("Resize") && node.attributeOr<std::string>("mode", "nearest") != "nearest");
}

/// Copies a graph's nodes in order, and puts the plan's quantizers between them.
class ModelWriter {
public:
    ModelWriter(Graph& graph, const Model& model, const Plan& plan, const Backend& backend,
                const Job& job, const Keeper& keep, Dialect dialect)
        : m_model(model)
        , m_plan(plan)
        , m_backend(backend)
        , m_job(job)
        , m_index(graph)
        , m_builder(graph, keep, dialect)
        , m_shelf(m_builder, model.layers())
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
            if (!m_coded.empty() && differsOnCodes(node, m_plan.destination.form))
                node.inputs[0] = m_builder.fence(node.inputs[0]);
            if (const auto found = m_plan.residuals.find(node.output());
                found != m_plan.residuals.end())
                node.inputs[found->second.input] =
                    quantizedInput(node.inputs[found->second.input], found->second.params);
            writeNode(std::move(node), original.inputs);
            quantizeOutput(original);
        }
    }

private:
    /// With its quantizers, if it is a layer; and so in each of its subgraphs.
    void writeNode(Node node, const std::vector<std::string>& originalInputs)
    {
        if (const auto layer = m_layerByResult.find(node.firstOutput());
            layer != m_layerByResult.end()) {
            m_job.report("Quantizing", layer->second, m_plan.layers.size());
            writeCorrected(m_model.layers()[layer->second], m_plan.layers[layer->second],
                           std::move(node), originalInputs);
            return;
        }
        for (Graph& subgraph : node.subgraphs) {
            // A weight is dequantized in the graph that reads it, so only if that graph runs.
            auto outside = std::exchange(m_weights, {});
            m_builder.within(subgraph, [&](const std::vector<Node>& nodes) {
                for (const Node& inner : nodes)
                    writeNode(inner, inner.inputs);
            });
            m_weights = std::move(outside);
        }
        m_builder.append(std::move(node));
    }

    /// Finds a place for the correction of its bias, if it has one.
    void writeCorrected(const Layer& layer, const LayerPlan& plan, Node node,
                        std::vector<std::string> original)
    {
        const std::span<const float> shift =
            plan.recovered ? plan.recovered->biasShift : std::span<const float>();
        const auto shifted = [&](const std::string& bias) {
            return m_builder.store((bias.empty() ? layer.id + "_bias" : bias) + "_corrected",
                                   shiftedBias(m_index.constant(bias), shift, layer.dtype));
        };
        const BiasPlace place =
            shift.empty() ? BiasPlace() : biasPlaceOf(node, shift.size(), m_nodes, m_index);
        Layer unshifted = layer;
        if (place.kind == BiasPlace::Kind::Own) {
            node.inputs.resize(biasInput + 1);
            original.resize(biasInput + 1);
            original[biasInput] = node.inputs[biasInput] = shifted(node.inputs[biasInput]);
        } else if (place.kind == BiasPlace::Kind::NextAdd) {
            std::string& bias = m_nodes[place.constant.node].inputs[place.constant.input];
            bias = shifted(bias);
        } else if (place.kind == BiasPlace::Kind::Appended) {
            node.outputs[0] = unshifted.result = m_builder.fresh(layer.result + "_uncorrected");
        }
        const auto coded = m_plan.coded.find(layer.result);
        writeLayer({m_builder, m_shelf, unshifted, plan, std::move(node), {}}, original,
                   coded == m_plan.coded.end() ? nullptr : &coded->second);
        if (place.kind != BiasPlace::Kind::Appended)
            return;
        // As in keepApartFromAdd().
        static_cast<void>(
            m_builder.compute(m_plan.destination.target == Target::Ort ? "Sum" : "Add",
                              {unshifted.result, shifted({})}, layer.result + "_corrected"));
        m_builder.nameLastResult(layer.result);
    }

    void writeLayer(LayerToWrite written, const std::vector<std::string>& original,
                    const ActivationParams* result)
    {
        const LayerPlan& plan = written.plan;
        quantizeInputs(written, original);
        if (plan.form == Form::Qdq) {
            for (std::size_t i = 0; i < plan.weights.size(); ++i)
                dequantizeWeight(written, i, original);
            if (written.node.is("MatMul") && plan.arithmetic == Arithmetic::Integer)
                keepApartFromAdd(written.node);
            m_builder.append(std::move(written.node));
            return;
        }
        if (!plan.weights.empty())
            written.weight = stagesOf(written, 0).at(0);
        if (plan.form == Form::NBits && written.weight) {
            writeAsNBits(written, *written.weight, plan.asked.weights.blockSize);
            return;
        }
        writeAsOperator(written, result, m_plan.destination.target == Target::Ort);
    }

    void quantizeInputs(LayerToWrite& written, const std::vector<std::string>& original)
    {
        const LayerPlan& plan = written.plan;
        for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
            const std::size_t slot = written.layer.activations[i].input;
            std::string& input = written.node.inputs[slot];
            std::optional<ActivationParams> params = plan.inputs[i];
            if (params && slot == 1 && plan.saturation == Saturation::Guarded)
                params->params = shiftedToUnsigned(params->params);
            if (params)
                input = quantizedInput(original[slot], *params);
            // QLinear operators leave dequantized values even before a layer that is to stay float.
            const bool mayFuse =
                params || (m_plan.destination.form == Form::QOperator && !m_coded.empty());
            if (mayFuse && plan.arithmetic == Arithmetic::Float)
                input = m_builder.fence(input);
        }
    }

    /// Empty where the weight stays float.
    [[nodiscard]] std::vector<QuantizedTensor> stagesOf(const LayerToWrite& written,
                                                        std::size_t index) const
    {
        const std::optional<Quantizer>& quantizer = written.plan.weights[index];
        if (!quantizer)
            return {};
        const LayerWeight& weight = written.layer.weights[index];
        std::vector<QuantizedTensor> stages = about("The weight " + inQuotes(weight.name), [&] {
            if (const QuantizedTensor* fitted = written.plan.fittedCodes(index))
                return std::vector{
                    guardedCodes(*fitted, weight.values, *quantizer, m_backend, m_job)};
            return quantizeInStages(weight.values, weight.axes, *quantizer, m_backend, m_job);
        });
        if (written.plan.saturation == Saturation::Guarded)
            stages.front() = shiftedToUnsigned(std::move(stages.front()));
        if (m_plan.destination.target == Target::TensorRt)
            spellOutBlocks(stages, quantizer->scheme, weight.axes);
        return stages;
    }

    void dequantizeWeight(LayerToWrite& written, std::size_t index,
                          const std::vector<std::string>& original)
    {
        const std::vector<QuantizedTensor> stages = stagesOf(written, index);
        if (stages.empty())
            return;
        const LayerWeight& weight = written.layer.weights[index];
        written.node.inputs[weight.input] = restoredWeight(written, weight, stages);
        if (const std::vector<float>& bias = written.plan.bias; !bias.empty()) {
            const float inputScale =
                written.plan.inputs.front().value_or(ActivationParams()).params.scales.at(0);
            written.node.inputs[biasInput] = m_builder.storeBias(
                original[biasInput], quantizeBias(bias, inputScale, stages.front().params.scales));
        }
    }

    std::string restoredWeight(const LayerToWrite& written, const LayerWeight& weight,
                               const std::vector<QuantizedTensor>& stages)
    {
        const Layer& layer = written.layer;
        const Scheme& scheme = written.plan.asked.weights;
        const DType type = weight.values.dtype();
        if (m_builder.dialect().emulates && needsEmulation(scheme, Role::Weight))
            return m_builder.store(weight.name + "_emulated",
                                   convert(m_backend.dequantize(stages.back()), type));

        // A MatMulNBits of ONNX Runtime's making would round its input to int8.
        const bool isProduct = m_plan.destination.target == Target::Ort
            && (layer.op == "MatMul" || layer.op == "Gemm");
        const FormatInfo& info = infoOf(scheme.format);
        const bool unfusable = isProduct && written.plan.arithmetic == Arithmetic::Float
            && weight.input == 1 && weight.values.rank() == 2 && weight.axes.channel == 1
            && !info.isFloat() && info.bits <= 8;
        const QdqBuilder::Weight& stored = m_shelf.store(layer, weight, stages.front(), unfusable);
        std::string& restored =
            m_weights[stored.scale() + (stages.size() > 1 ? toString(scheme, Role::Weight) : "")];
        if (restored.empty()) {
            restored = m_builder.dequantize(stored);
            for (std::size_t i = 1; i < stages.size(); ++i)
                restored = roundAgain(m_builder, restored, stages[i], scheme.laterStages[i - 1]);
            restored = type == DType::Float32 ? restored : m_builder.cast(restored, type);
        }

        // In a subgraph that fusion fails to load, since it looks for the weight there alone.
        const bool misfused = isProduct && (layer.isNested || fusesAnyway(stages, unfusable));
        return misfused ? m_builder.fence(restored) : restored;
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

    std::string quantizedInput(const std::string& value, const ActivationParams& params)
    {
        const auto coded = m_coded.find(value);
        if (coded != m_coded.end() && params.isBytePerTensor()
            && m_plan.coded.at(value).params == params.params)
            return coded->second;
        for (const auto& [earlier, rounded] : m_inputs[value]) {
            if (earlier == params)
                return rounded;
        }
        // The optimizer takes every quantizer for 8 bits per tensor: it drops a Relu before one,
        // moves it above a MaxPool that has no kernel for it, and merges it with one before it.
        const bool isCoded = coded != m_coded.end();
        const bool fenced = !params.scheme.dynamic
            && (!params.isBytePerTensor() || followsOwnQuantizer(value)
                || (isCoded && !params.restrictsCodes()));
        const std::string& source = isCoded ? coded->second : value;
        return m_inputs[value]
            .emplace_back(
                params,
                roundActivation(m_builder, fenced ? m_builder.fence(source) : source, params))
            .second;
    }

    /// ONNX Runtime would merge the MatMul and an Add after it into a float Gemm. Sum adds as well.
    void keepApartFromAdd(const Node& matMul)
    {
        const std::optional<GraphIndex::Use> use = m_index.soleUse(matMul.output());
        if (use && m_nodes[use->node].is("Add") && !m_plan.coded.contains(matMul.output()))
            m_nodes[use->node].op = "Sum";
    }

    void quantizeOutput(const Node& node)
    {
        const std::string& value = node.output();
        const auto coded = m_plan.coded.find(value);
        if (coded == m_plan.coded.end())
            return;
        // A QLinear operator has made the codes already, and they pass a node that changes none of
        // them.
        const QdqBuilder::Coded* codes = m_builder.sourceOf(value);
        if (codes == nullptr && isAbsorbed(node, m_index, coded->second.params))
            codes = m_builder.sourceOf(node.input(0));
        if (const std::optional<GraphIndex::Use> use = m_index.soleUse(value)) {
            const Node& next = m_nodes[use->node];
            if (m_plan.coded.contains(next.output())
                && isAbsorbed(next, m_index, coded->second.params))
                return;
        }
        m_coded.emplace(value,
                        codes != nullptr ? m_builder.dequantize(QdqBuilder::Coded(*codes))
                                         : m_builder.round(value, coded->second));
    }

    const Model& m_model;
    const Plan& m_plan;
    const Backend& m_backend;
    const Job& m_job;
    GraphIndex m_index;
    QdqBuilder m_builder;
    WeightShelf m_shelf;
    std::vector<Node> m_nodes;
    std::unordered_map<std::string, std::string> m_coded; ///< What to read in a value's place.
    std::unordered_map<std::string, std::vector<std::pair<ActivationParams, std::string>>> m_inputs;
    std::unordered_map<std::string, std::string>
        m_weights; ///< Dequantized in the graph that is being written.
    /// A change of opset moves nodes and may rename a layer's inputs, but not its result.
    std::unordered_map<std::string, std::size_t> m_layerByResult;
};

} // namespace

GraphFile buildQuantizedModel(const Model& model, const Plan& plan, Lowering lowering,
                              const Backend& backend, const Job& job, const Keeper& keep)
{
    GraphFile file = model.file();
    const bool emulates = lowering == Lowering::Emulated;
    if (const std::int64_t opset = requiredOpset(plan, file.opset(), emulates);
        opset > file.opset()) {
        job.report(concat("Converting to opset ", opset));
        file = upgradeOpset(std::move(file), opset);
        normalize(file); // The converter puts new operands in Constant nodes.
    }
    ModelWriter(file.graph, model, plan, backend, job, keep,
                {file.opset(), plan.destination.target, emulates})
        .write();
    if (plan.destination.form == Form::QOperator)
        removeDeadNodes(
            file.graph); // The operators read codes, and not what was dequantized from them.
    removeUnusedConstants(file.graph);
    forEachNode(file.graph, [&file](const Node& node, const NodePlace& /*place*/) {
        if (node.domain == microsoftDomain)
            file.opsets.emplace(microsoftDomain, 1);
    });
    return file;
}

} // namespace quantscope
