#include "engine/export/model_export.h"

#include "engine/export/converted_nodes.h"
#include "engine/export/float16_writer.h"
#include "engine/export/integer_writer.h"
#include "engine/export/lowerings.h"
#include "engine/export/node_order.h"
#include "engine/export/required_opset.h"
#include "engine/export/rounding_nodes.h"
#include "engine/export/table_lookup.h"
#include "engine/model/grouped_weights.h"
#include "engine/model/masks.h"
#include "engine/model/normalize.h"
#include "engine/model/opset_upgrade.h"
#include "engine/plan/unsigned_codes.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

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

/// Copies a graph's nodes in order, and puts the plan's quantizers between them.
class ModelWriter {
public:
    ModelWriter(Graph& graph, const Model& model, const Plan& plan, const Backend& backend,
                const Job& job, const TensorSink& keep, Spelling spelling)
        : m_model(model)
        , m_plan(plan)
        , m_backend(backend)
        , m_job(job)
        , m_index(graph)
        , m_converted(spelling.opset == model.file().opset()
                          ? ConvertedNodes()
                          : findConvertedNodes(model.graph(), graph))
        , m_builder(graph, keep, spelling)
        , m_store(m_builder, model.layers())
        , m_nodes(m_builder.takeNodes())
    {
    }

    void write()
    {
        for (std::size_t i = 0; i < m_plan.layers.size(); ++i) {
            m_layerByResult.emplace(m_model.layers()[i].result, i);
            for (const Layer& twin : m_model.layers()[i].twins)
                m_layerByResult.emplace(twin.result, i);
        }

        for (std::size_t i = 0; i < m_plan.groups.size(); ++i) {
            if (m_plan.groups[i].isAtSource)
                m_atSource.emplace(m_plan.groups[i].value, i);
        }
        for (const Node& node : m_nodes) {
            writeNode(node, false);
            quantizeOutput(node);
        }
        m_builder.finish();
    }

    /// A table and its transposed copy that have both stayed float are stored once again.
    void retieFloatWeights(Graph& written)
    {
        for (const auto& [copy, table] : m_model.tiedWeights()) {
            const auto stored = std::ranges::find(written.initializers, copy, &NamedTensor::name);
            if (stored == written.initializers.end()
                || std::ranges::count(written.initializers, table, &NamedTensor::name) == 0)
                continue;
            written.initializers.erase(stored);
            m_builder.setOrigin(
                std::ranges::find_if(m_model.layers(), [name = copy](const Layer& layer) {
                    return std::ranges::count(layer.weights, name, &LayerWeight::name) > 0;
                })->result);
            static_cast<void>(m_builder.atLoad([this, from = table, to = copy] {
                m_builder.append({"Transpose", {from}, {to}});
                return to;
            }));
        }
        m_builder.finish();
    }

    [[nodiscard]] OriginMap originsOf(const Graph& written) const
    {
        OriginMap origins;
        forEachNode(written, [&](const Node& node, const NodePlace& /*place*/) {
            origins.emplace(node.firstOutput(), m_builder.origins().at(node.firstOutput()));
        });
        return origins;
    }

private:
    /// The first output of the node of the float model that this one stands for.
    [[nodiscard]] const std::string& originOf(const Node& node) const
    {
        const auto converted = m_converted.find(node.firstOutput());
        return converted != m_converted.end() ? converted->second.origin : node.firstOutput();
    }

    /// Writes the node with what is planned on its edges, and likewise the nodes of its subgraphs.
    void writeNode(const Node& original, bool isNested)
    {
        Node node = original;
        m_builder.setOrigin(originOf(original));
        for (std::string& input : node.inputs) {
            if (const auto group = m_atSource.find(input); !isNested && group != m_atSource.end())
                input = m_rounded.at(group->second);
        }
        if (const auto planned = m_plan.nodes.find(originOf(original));
            planned != m_plan.nodes.end())
            followPlan(planned->second, original, node);
        if (const auto layer = m_layerByResult.find(node.firstOutput());
            layer != m_layerByResult.end()) {
            m_job.report("Quantizing", layer->second, m_plan.layers.size());
            const Layer& owner = m_model.layers()[layer->second];
            const LayerPlan& plan = m_plan.layers[layer->second];
            if (const auto twin = std::ranges::find(owner.twins, layer->first, &Layer::result);
                twin != owner.twins.end())
                writeTwin(*twin, owner, plan, std::move(node));
            else
                writeCorrected(owner, plan, std::move(node));
            return;
        }
        for (Graph& subgraph : node.subgraphs)
            writeSubgraph(subgraph, !node.is("If"));
        m_builder.setOrigin(originOf(original));
        m_builder.append(std::move(node));
    }

    /// A weight is dequantized in the branch that reads it, so only if that branch runs, but before
    /// any loop around it. Codes that must go straight into a DequantizeLinear enter no subgraph.
    void writeSubgraph(Graph& subgraph, bool repeats)
    {
        const auto refill = [this](const std::vector<Node>& nodes) {
            for (const Node& inner : nodes)
                writeNode(inner, true);
        };
        if (m_weightsGraph != nullptr) {
            m_builder.within(subgraph, refill);
            return;
        }
        auto outside = std::exchange(m_store.dequantized, {});
        if (repeats || !m_builder.dialect().foldsConstants)
            m_weightsGraph = &m_builder.current();
        m_builder.within(subgraph, refill);
        m_weightsGraph = nullptr;
        m_store.dequantized = std::move(outside);
    }

    /// Appends the nodes of `write`, which may read only weights, where those are dequantized.
    std::string amongWeights(const std::function<std::string()>& write)
    {
        return m_builder.into(m_weightsGraph != nullptr ? *m_weightsGraph : m_builder.current(),
                              write);
    }

    /// Puts the planned quantizers and fences on the node's computed inputs.
    void followPlan(const NodePlan& planned, const Node& original, Node& node)
    {
        if (const auto converted = m_converted.find(original.firstOutput());
            converted != m_converted.end() && !converted->second.isSuccessor)
            return;
        for (const EdgePlan& edge : planned.edges) {
            const std::string& value = original.input(edge.input);
            // Weights are left to the layer's form.
            if (m_index.constant(value) != nullptr)
                continue;
            const bool isRounded = edge.group && m_plan.groups[*edge.group].isAtSource;
            std::string& input = node.inputs[edge.input];
            if (edge.group && !isRounded)
                input = roundedBy(*edge.group, value);
            if (edge.isFenced)
                input = m_builder.fence(input);
        }
        if (!planned.writtenAs.empty())
            node.op = planned.writtenAs;
    }

    /// Writes the group's quantizer on `value` when its first reader asks for it.
    const std::string& roundedBy(std::size_t index, const std::string& value)
    {
        if (!m_rounded.contains(index)) {
            const QuantizerGroup& group = m_plan.groups[index];
            const std::string& source = group.after ? m_rounded.at(*group.after) : value;
            // Scales of the value's own type would not be the scales that were inspected.
            const bool isNarrow = group.dtype != DType::Float32;
            const std::string wide = isNarrow ? m_builder.cast(source, DType::Float32) : source;
            const std::string rounded = roundActivation(
                m_builder, group.isFenced ? m_builder.fence(wide) : wide, group.params);
            m_rounded[index] = isNarrow ? m_builder.cast(rounded, group.dtype) : rounded;
        }
        return m_rounded.at(index);
    }

    void writeTwin(const Layer& twin, const Layer& owner, const LayerPlan& plan, Node node)
    {
        NodePlan planned = m_plan.nodes.at(owner.result);
        std::erase_if(planned.edges, [&](const EdgePlan& edge) {
            return edge.input != owner.weights.front().input;
        });
        for (EdgePlan& edge : planned.edges)
            edge.input = twin.weights.front().input;
        writeLayer({m_builder, m_store, twin, plan, std::move(node), {}}, planned, nullptr);
    }

    /// Finds a place for the correction of its bias, if it has one.
    void writeCorrected(const Layer& layer, const LayerPlan& plan, Node node)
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

            node.inputs[biasInput] = shifted(node.inputs[biasInput]);
        } else if (place.kind == BiasPlace::Kind::NextAdd) {
            std::string& bias = m_nodes[place.constant.node].inputs[place.constant.input];
            bias = shifted(bias);
        } else if (place.kind == BiasPlace::Kind::Appended) {
            node.outputs[0] = unshifted.result = m_builder.fresh(layer.result + "_uncorrected");
        }
        const auto coded = m_plan.coded.find(layer.result);
        writeLayer({m_builder, m_store, unshifted, plan, std::move(node), {}},
                   m_plan.nodes.at(layer.result),
                   coded == m_plan.coded.end() ? nullptr : &coded->second);
        if (place.kind != BiasPlace::Kind::Appended)
            return;
        // ONNX Runtime's optimizer would merge an Add with the product before it.
        static_cast<void>(
            m_builder.compute(m_builder.dialect().hasMicrosoftOperators ? "Sum" : "Add",
                              {unshifted.result, shifted({})}, layer.result + "_corrected"));
        m_builder.nameLastResult(layer.result);
    }

    void writeLayer(LayerToWrite written, const NodePlan& planned, const ActivationParams* result)
    {
        const LayerPlan& plan = written.plan;

        if (plan.lookup != TableLookup::None) {
            writeLookup(written, stagesOf(written, 0).at(0));
        } else if (traitsOf(plan.form).keepsOperator) {
            for (std::size_t i = 0; i < plan.weights.size(); ++i)
                dequantizeWeight(written, i, planned);
            m_builder.append(std::move(written.node));
        } else {
            std::vector<QuantizedTensor> weights(plan.weights.size());
            for (std::size_t i = 0; i < weights.size(); ++i)
                weights[i] = stagesOf(written, i).at(0);
            loweringOf(plan.form).writeLayer(written, weights, result);
        }
    }

    /// With a single scale, the groups of a ConvTranspose need not be joined.
    [[nodiscard]] LayerWeight weightOf(const LayerToWrite& written, std::size_t index) const
    {
        const LayerWeight& weight = written.layer.weights[index];
        const bool hasOneScale =
            std::ranges::all_of(written.plan.asked.weights.stages(), [](const Scheme& stage) {
                return stage.granularity == Granularity::Tensor;
            });
        return hasOneScale ? asInGraph(weight, m_model.index()) : weight;
    }

    /// Undoes `byOutputChannel()`.
    std::string withGroupsApart(const LayerWeight& weight, std::string values)
    {
        const auto reshape = [&](const Shape& shape) {
            return m_builder.compute("Reshape",
                                     {values, m_builder.storeList(weight.name + "_shape", shape)},
                                     weight.name + "_grouped");
        };
        if (const std::int64_t inputs = weight.values.shape()[0]; inputs > 1) {
            values = m_builder.compute("Transpose", {reshape({inputs, weight.joinedGroups, -1})},
                                       weight.name + "_grouped", {{"perm", Shape{1, 0, 2}}});
        }
        return reshape(asInGraph(weight, m_model.index()).values.shape());
    }

    /// Empty where the weight stays float.
    [[nodiscard]] std::vector<QuantizedTensor> stagesOf(const LayerToWrite& written,
                                                        std::size_t index) const
    {
        const std::optional<Quantizer>& quantizer = written.plan.weights[index];
        if (!quantizer)
            return {};
        const LayerWeight weight = weightOf(written, index);
        std::vector<QuantizedTensor> stages = about("The weight " + inQuotes(weight.name), [&] {
            if (const QuantizedTensor* fitted = written.plan.fittedCodes(index))
                return std::vector{
                    guardedCodes(*fitted, weight.values, *quantizer, m_backend, m_job)};
            return quantizeInStages(weight.values, weight.axes, *quantizer, m_backend, m_job);
        });
        if (written.plan.saturation == Saturation::Guarded)
            stages.front() = shiftedToUnsigned(std::move(stages.front()));
        if (m_builder.dialect().spellsOutSingleBlocks)
            spellOutBlocks(stages, quantizer->scheme, weight.axes);
        return stages;
    }

    void dequantizeWeight(LayerToWrite& written, std::size_t index, const NodePlan& planned)
    {
        const std::vector<QuantizedTensor> stages = stagesOf(written, index);
        if (stages.empty())
            return;
        const LayerWeight weight = weightOf(written, index);
        written.node.inputs[weight.input] = amongWeights([&] {
            const std::string values =
                restoredWeight(written, weight, stages, *planned.edgeAt(weight.input));
            return weight.joinedGroups > 1 ? withGroupsApart(weight, values) : values;
        });
        if (const std::vector<float>& bias = written.plan.bias; !bias.empty()) {
            const float inputScale =
                written.plan.inputs.front().value_or(ActivationParams()).params.scales.at(0);
            written.node.inputs[biasInput] =
                m_builder.storeBias(written.node.inputs[biasInput],
                                    quantizeBias(bias, inputScale, stages.front().params.scales));
        }
    }

    std::string restoredWeight(const LayerToWrite& written, const LayerWeight& weight,
                               const std::vector<QuantizedTensor>& stages, const EdgePlan& edge)
    {
        const Form form = written.plan.form;
        if (m_builder.spelling().emulates
            && needsEmulation(written.plan.asked.weights, Role::Weight, form))
            return m_builder.store(
                weight.name + "_emulated",
                convert(m_backend.dequantize(stages.back()), weight.values.dtype()));
        return loweringOf(form).restoreWeight(written, weight, stages, edge);
    }

    void quantizeOutput(const Node& node)
    {
        const auto found = m_atSource.find(node.output());
        if (found == m_atSource.end())
            return;
        const QuantizerGroup& group = m_plan.groups[found->second];
        // A QLinear operator has made the codes already.
        const GraphBuilder::Coded* codes = m_builder.sourceOf(group.value);
        if (codes == nullptr && group.absorbsProducer)
            codes = m_builder.sourceOf(node.input(0));
        m_rounded[found->second] = codes != nullptr
            ? m_builder.dequantize(GraphBuilder::Coded(*codes))
            : m_builder.round(group.value, group.params);
    }

    const Model& m_model;
    const Plan& m_plan;
    const Backend& m_backend;
    const Job& m_job;
    GraphIndex m_index;
    ConvertedNodes m_converted;
    GraphBuilder m_builder;
    WeightStore m_store;
    std::vector<Node> m_nodes;
    /// By value: the group that rounds it where it is made.
    std::unordered_map<std::string, std::size_t> m_atSource;
    /// By group: the rounded value, once its quantizer has been written.
    std::unordered_map<std::size_t, std::string> m_rounded;
    /// The enclosing graph in which weights are dequantized; null for the present one.
    Graph* m_weightsGraph = nullptr;
    /// A change of opset moves nodes and may rename a layer's inputs, but not its result.
    std::unordered_map<std::string, std::size_t> m_layerByResult;
};

} // namespace

QuantizedModel buildQuantizedModel(const Model& model, const Plan& plan, BuildFor purpose,
                                   const Backend& backend, const Job& job, const TensorSink& keep)
{
    GraphFile file = model.file();
    const bool emulates = purpose == BuildFor::Emulation;
    if (const std::int64_t opset = requiredOpset(plan, file.opset(), emulates);
        opset > file.opset()) {
        job.report(concat("Converting to opset ", opset));
        file = upgradeOpset(std::move(file), opset);
        normalize(file); // The converter puts new operands in Constant nodes.
    }
    if (plan.floatTypes || plan.integerGraph)
        shrinkMasks(file.graph, plan.floatTypes ? maskInFloat16 : maskOnIntegers);
    const Dialect& dialect = profileOf(plan.destination.target).dialect;
    ModelWriter writer(file.graph, model, plan, backend, job, keep,
                       {dialect, file.opset(), emulates});
    writer.write();
    // The integer operators read codes, and not what was dequantized from them.
    if (plan.hasFormThat(&FormInfo::readsCodes))
        forEachGraph(file.graph, removeDeadNodes);
    removeUnusedConstants(file.graph);
    writer.retieFloatWeights(file.graph);
    forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
        if (node.domain == microsoftDomain
            || (!node.domain.empty() && node.domain == dialect.ownDomain))
            file.opsets.emplace(node.domain, 1);
    });
    OriginMap origins = writer.originsOf(file.graph);
    writeIntegerGraph(file, plan, backend, origins, keep);
    if (plan.floatTypes)
        writeFloatTypes(file, *plan.floatTypes, origins, keep);
    putWeightsFirst(file.graph);
    return {std::move(file), std::move(origins)};
}

} // namespace quantscope
