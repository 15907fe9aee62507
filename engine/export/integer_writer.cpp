#include "engine/export/integer_writer.h"

#include "engine/model/fusions.h"
#include "engine/model/input_shapes.h"
#include "engine/model/operators.h"
#include "engine/model/value_types.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// 65535 / 255: every code of 8 bits times this is one of 16 bits.
constexpr int codesPerByteCode = 257;

/// The scale and the zero point of a whole activation.
struct Codes {
    bool isWide = false;
    float scale = 1;
    std::int32_t zeroPoint = 0;

    [[nodiscard]] static Codes of(const QuantParams& params)
    {
        return {infoOf(params.format).bits > 8, params.scales.at(0), params.zeroPoints.at(0)};
    }

    [[nodiscard]] Codes widenedIf(bool widens) const
    {
        return widens && !isWide
            ? Codes{true, scale / codesPerByteCode, zeroPoint * codesPerByteCode}
            : *this;
    }

    [[nodiscard]] ActivationParams params() const
    {
        ActivationParams made = paramsForRange({}, isWide ? Format::UInt16 : Format::UInt8);
        made.params.scales = {scale};
        made.params.zeroPoints = {zeroPoint};
        return made;
    }

    bool operator==(const Codes&) const = default;
};

/// Whether its results are elements of its first input, and so must have that input's codes.
bool movesElements(const Node& node)
{
    return node.isAnyOf({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice",
                         "Split", "Gather", "GatherElements", "GatherND", "Expand", "Tile",
                         "Identity", "Dropout", "MaxPool", "DepthToSpace", "SpaceToDepth", "TopK"});
}

/// Whether that input is a setting of the operator, which the provider reads as a float.
bool isSetting(const Node& node, std::size_t input)
{
    return operatorOf(node).readsOnlyShape
        || (input > 0 && node.isAnyOf({"Clip", "Resize", "Upsample", "Pad", "Dropout"}));
}

Quantizer quantizerFor(const Tensor& constant, bool isWide, bool isSymmetric)
{
    return Quantizer::fit(
        {.format = isWide ? Format::UInt16 : Format::UInt8, .symmetric = isSymmetric}, Role::Weight,
        constant.shape(), {});
}

/// The provider divides a 1 in the input's own scale, which saturates if the input stays below 1.
void spellOutReciprocals(GraphFile& file)
{
    const ValueTypes types(file);
    const std::string one = NamePool(file.graph).fresh("one");
    file.graph.initializers.push_back({one, Tensor::from<float>({}, {1})});
    for (Node& node : file.graph.nodes) {
        if (node.is("Reciprocal") && types.isFloat32(node.output())) {
            node.op = "Div";
            node.inputs.insert(node.inputs.begin(), one);
        }
    }
}

class IntegerWriter {
public:
    IntegerWriter(GraphFile& file, const Plan& plan, const IntegerGraph& planned,
                  const Backend& backend, const TensorSink& keep)
        : m_plan(plan)
        , m_planned(planned)
        , m_backend(backend)
        , m_types(file)
        , m_index(file.graph)
        , m_builder(file.graph, keep, {profileOf(plan.destination.target).dialect, file.opset()})
        , m_nodes(m_builder.takeNodes())
    {
    }

    /// Returns the origins of the new graph's nodes.
    OriginMap write(const OriginMap& origins)
    {
        OriginMap all = origins;
        for (Node node : m_nodes) {
            const auto known = origins.find(node.firstOutput());
            const std::string& origin = known != origins.end() ? known->second : node.firstOutput();
            m_builder.setOrigin(origin);
            if (node.is("DequantizeLinear")) {
                if (const std::optional<Codes> codes = codesOf(node))
                    m_codes.emplace(node.output(), *codes);
                m_builder.append(std::move(node));
            } else if (node.is("QuantizeLinear") || m_planned.floatNodes.contains(origin)) {
                m_builder.append(std::move(node));
            } else {
                writeNode(std::move(node));
            }
        }
        for (const auto& [result, origin] : m_builder.origins())
            all[result] = origin;
        return all;
    }

private:
    /// Of a quantizer's node; nothing for a weight's, unless it is like an activation's.
    [[nodiscard]] std::optional<Codes> codesOf(const Node& node) const
    {
        const Tensor* scale = m_index.constant(node.input(1));
        const Tensor* zero = m_index.constant(node.input(2));
        if (scale == nullptr || zero == nullptr || scale->size() != 1
            || (zero->dtype() != DType::UInt8 && zero->dtype() != DType::UInt16))
            return std::nullopt;
        return Codes{zero->dtype() == DType::UInt16, floatAt(*scale, 0),
                     toVector<std::int32_t>(*zero).front()};
    }

    /// Those of the quantizer that alone reads the value, if one does.
    [[nodiscard]] std::optional<Codes> codesAfter(const std::string& value) const
    {
        const std::optional<GraphIndex::Use> use = m_index.soleUse(value);
        return use && m_nodes[use->node].is("QuantizeLinear") ? codesOf(m_nodes[use->node])
                                                              : std::nullopt;
    }

    [[nodiscard]] std::optional<Codes> codesWantedFor(const std::string& value) const
    {
        if (const auto coded = m_plan.coded.find(value); coded != m_plan.coded.end())
            return Codes::of(coded->second.params);
        if (const std::optional<Codes> codes = codesAfter(value))
            return codes;
        if (const auto planned = m_planned.values.find(value); planned != m_planned.values.end())
            return Codes::of(planned->second.params);
        // Raising the opset has made this value, and reshapes it into one that was measured.
        for (const GraphIndex::Use& use : m_index.uses(value)) {
            if (use.input == 0 && movesElements(m_nodes[use.node]))
                return codesWantedFor(m_nodes[use.node].output());
        }
        return std::nullopt;
    }

    std::string round(const std::string& value, const Codes& codes)
    {
        std::string rounded = m_builder.round(value, codes.params());
        m_codes[rounded] = codes;
        return rounded;
    }

    std::string quantizeConstant(const std::string& name, const Tensor& values,
                                 const Quantizer& quantizer)
    {
        const QuantizedTensor codes = quantizeInStages(values, {}, quantizer, m_backend).back();
        std::string restored = m_builder.dequantize(m_builder.storeWeight(name, codes));
        m_codes[restored] = Codes::of(codes.params);
        return restored;
    }

    /// A normalization's scale is a weight, which must be symmetric in 16 bits, and its bias
    /// has 32.
    void roundNormalization(Node& node, bool isWide)
    {
        node.inputs[0] = inputFor(node.input(0), isWide);
        const Tensor* scale = m_index.constant(node.input(1));
        const Tensor* bias = m_index.constant(node.input(biasInput));
        const auto input = m_codes.find(node.input(0));
        if (scale == nullptr || input == m_codes.end())
            return;
        const float inputScale = input->second.scale;
        Quantizer quantizer = quantizerFor(*scale, isWide, isWide);
        if (bias != nullptr)
            quantizer.minScales = leastWeightScales(bias->values<float>(), inputScale, 1, 1);
        node.inputs[1] = quantizeConstant(node.input(1), *scale, quantizer);
        if (bias != nullptr)
            node.inputs[biasInput] =
                m_builder.storeBias(node.input(biasInput),
                                    quantizeBias(bias->values<float>(), inputScale,
                                                 std::array{m_codes.at(node.input(1)).scale}));
    }

    /// Returns the input as codes of that width, which readers share.
    std::string inputFor(const std::string& value, bool isWide)
    {
        const Tensor* constant = m_index.constant(value);
        const auto has = m_codes.find(value);
        std::string& made = m_inputs[{value, isWide}];
        if (!made.empty())
            return made;
        made = value;
        if (constant != nullptr && constant->size() > 0)
            made = quantizeConstant(value, *constant, quantizerFor(*constant, isWide, false));
        else if (has != m_codes.end() && isWide && !has->second.isWide)
            made = round(value, has->second.widenedIf(true));
        else if (const auto wanted = has == m_codes.end() ? codesWantedFor(value) : std::nullopt)
            made = round(value, wanted->widenedIf(isWide));
        return made;
    }

    [[nodiscard]] bool isWeightOf(const Node& node, std::size_t input) const
    {
        const std::optional<std::size_t> maker = m_index.producer(node.inputs[input]);
        return operatorOf(node).isLayer() && maker && m_nodes[*maker].is("DequantizeLinear")
            && m_index.constant(m_nodes[*maker].input(0)) != nullptr;
    }

    [[nodiscard]] bool needsWideCodes(const Node& node) const
    {
        const auto isWide = [this](const std::string& value) {
            if (m_index.constant(value) != nullptr || !m_types.isFloat32(value))
                return false;
            const auto has = m_codes.find(value);
            return has != m_codes.end() ? has->second.isWide
                                        : codesWantedFor(value).value_or(Codes()).isWide;
        };
        if (movesElements(node) && m_index.constant(node.input(0)) == nullptr)
            return isWide(node.input(0));
        return std::ranges::any_of(node.inputs, isWide)
            || std::ranges::any_of(node.outputs, isWide);
    }

    /// The NPU selects among operands in the coarsest of their scales, which for a constant zero
    /// would leave nothing of the other. So a constant takes the codes of the result.
    void roundChoices(Node& node, bool isWide)
    {
        const std::optional<Codes> wanted = codesWantedFor(node.output());
        for (std::string& input : node.inputs) {
            const Tensor* constant = m_index.constant(input);
            if (!wanted || constant == nullptr || constant->dtype() != DType::Float32)
                continue;
            QuantParams params = wanted->widenedIf(isWide).params().params;
            params.grouping = Grouping::perTensor(constant->shape());
            input = m_builder.dequantize(
                m_builder.storeWeight(input, m_backend.quantize(*constant, params)));
        }
    }

    void roundInputs(Node& node, bool isWide)
    {
        if (selectsOperands(node))
            roundChoices(node, isWide);
        if (node.isAnyOf({"LayerNormalization", "InstanceNormalization"}))
            roundNormalization(node, isWide);
        // What has been rounded by now has a new name, and so no type.
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            if (m_types.isFloat32(node.inputs[i]) && !isSetting(node, i) && !isWeightOf(node, i))
                node.inputs[i] = inputFor(node.inputs[i], isWide);
        }
    }

    void writeNode(Node node)
    {
        const bool isWide = needsWideCodes(node);
        roundInputs(node, isWide);
        const auto moved = movesElements(node) ? m_codes.find(node.input(0)) : m_codes.end();
        std::vector<std::tuple<std::string, std::string, Codes>> results;
        for (std::string& output : node.outputs) {
            const std::optional<Codes> codes =
                moved != m_codes.end() ? moved->second : codesWantedFor(output);
            if (!m_types.isFloat32(output) || !codes
                || codesAfter(output) == codes->widenedIf(isWide))
                continue;
            const std::string name = std::exchange(output, m_builder.fresh(output + "_unrounded"));
            results.emplace_back(name, output, codes->widenedIf(isWide));
        }
        m_builder.append(std::move(node));
        for (const auto& [name, unrounded, codes] : results) {
            static_cast<void>(round(unrounded, codes));
            m_builder.nameLastResult(name);
            m_codes[name] = codes;
        }
    }

    const Plan& m_plan;
    const IntegerGraph& m_planned;
    const Backend& m_backend;
    ValueTypes m_types;
    GraphIndex m_index;
    GraphBuilder m_builder;
    std::vector<Node> m_nodes;
    std::unordered_map<std::string, Codes>
        m_codes; ///< By the value that was dequantized from them.
    std::map<std::pair<std::string, bool>, std::string> m_inputs;
};

} // namespace

void writeIntegerGraph(GraphFile& file, const Plan& plan, const Backend& backend,
                       OriginMap& origins, const TensorSink& keep)
{
    if (!plan.integerGraph)
        return;
    const GraphFacts& facts = *plan.integerGraph->facts;
    if (file.opset() >= fusionOpset)
        fuseLayerNormAndGelu(file.graph);
    replaceByConstants(file.graph, facts.constants);
    spellOutReciprocals(file);
    if (!facts.outputs.empty())
        file.graph.outputs = facts.outputs;
    file.graph.valueInfo.clear();
    origins = IntegerWriter(file, plan, *plan.integerGraph, backend, keep).write(origins);
    removeUnusedConstants(file.graph);
}

} // namespace quantscope
