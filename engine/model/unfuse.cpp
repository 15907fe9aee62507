#include "engine/model/unfuse.h"

#include "engine/model/operators.h"
#include "engine/model/unfuse_parts.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

std::vector<Attribute> attributesWithout(const Node& node,
                                         std::initializer_list<std::string_view> prefixes)
{
    std::vector<Attribute> kept = node.attributes;
    std::erase_if(kept, [&](const Attribute& each) {
        return std::ranges::any_of(
            prefixes, [&](std::string_view prefix) { return each.name.starts_with(prefix); });
    });
    return kept;
}

/// Appends the activation function of a FusedConv or a FusedGemm.
void addActivation(NodeSpeller& speller, const std::string& value)
{
    const Node& node = speller.fused;
    const auto name = node.attributeOr<std::string>("activation", "");
    auto numbers = node.attributeOr<std::vector<float>>("activation_params", {});
    if (name == "Clip") {
        numbers.resize(2);
        if (speller.opset < 11)
            speller.add(name, {value}, {{"min", numbers[0]}, {"max", numbers[1]}});
        else
            speller.add(name,
                        {value, speller.constant(Tensor::from<float>({}, {numbers[0]})),
                         speller.constant(Tensor::from<float>({}, {numbers[1]}))});
    } else if (!name.empty()) {
        std::vector<Attribute> attributes;
        for (const char* key : {"alpha", "beta", "gamma"}) {
            if (const auto* number = node.attribute<float>(std::string("activation_") + key))
                attributes.push_back({key, *number});
            else if (attributes.size() < numbers.size())
                attributes.push_back({key, numbers[attributes.size()]});
        }
        speller.add(name, {value}, attributes);
    }
    speller.finish();
}

void spellOutConvOrGemm(NodeSpeller& speller, const Tensor& /*weight*/)
{
    const Node& node = speller.fused;
    std::vector<std::string> inputs{node.input(0), node.input(1)};
    if (!node.input(biasInput).empty())
        inputs.push_back(node.input(biasInput));
    std::string value = speller.addLayer(node.op.substr(std::string_view("Fused").size()), inputs,
                                         attributesWithout(node, {"activation"}));
    if (const std::string& shortcut = node.input(3); !shortcut.empty())
        value = speller.add("Add", {value, shortcut});
    addActivation(speller, value);
}

void spellOutMatMul(NodeSpeller& speller, const Tensor& weight)
{
    const Node& node = speller.fused;
    const auto isSet = [&](const char* flag) {
        return node.attributeOr<std::int64_t>(flag, 0) != 0;
    };
    if (weight.rank() != 2 || isSet("transBatchA") || isSet("transBatchB"))
        return;
    std::string left = node.input(0);
    if (isSet("transA")) {
        // Only Einsum can swap the last two axes of a value whose rank is not known.
        if (speller.opset < 12)
            return;
        left = speller.add("Einsum", {left}, {{"equation", std::string("...ij->...ji")}});
    }
    std::string matrix =
        isSet("transB") ? speller.add("Transpose", {node.input(1)}) : node.input(1);
    if (const float alpha = node.attributeOr("alpha", 1.0F); alpha != 1)
        matrix = speller.add(
            "Mul",
            {matrix, speller.constant(convert(Tensor::from<float>({}, {alpha}), weight.dtype()))});
    speller.addLayer("MatMul", {left, matrix});
    speller.finish();
}

/// The projection to queries, keys and values, and then a MultiHeadAttention without weights.
void spellOutAttention(NodeSpeller& speller, const Tensor& weight)
{
    constexpr std::size_t maskInput = 3;
    constexpr std::size_t pastInput = 4;
    constexpr std::size_t scoresInput = 5;
    const Node& node = speller.fused;
    if (weight.rank() != 2 || node.attributeOr<std::int64_t>("do_rotary", 0) != 0
        || node.attributeOr<std::int64_t>("past_present_share_buffer", 0) != 0)
        return;
    std::string value = speller.addLayer("MatMul", {node.input(0), node.input(1)});
    if (!node.input(biasInput).empty())
        value = speller.add("Add", {value, node.input(biasInput)});
    speller.addWithList("Split", value, "split",
                        node.attributeOr("qkv_hidden_sizes", Shape(3, weight.shape()[1] / 3)),
                        {{"axis", std::int64_t{2}}});
    speller.nodes.back().outputs = {speller.fresh("query"), speller.fresh("key"),
                                    speller.fresh("value")};
    std::vector<std::string> inputs = speller.nodes.back().outputs;
    inputs.insert(inputs.end(), {"", node.input(maskInput), node.input(scoresInput)});
    // Attention stacks the keys and the values of its cache along a first axis.
    for (std::int64_t part = 0; part < 2 && !node.input(pastInput).empty(); ++part)
        inputs.push_back(speller.add(
            "Gather",
            {node.input(pastInput), speller.constant(Tensor::from<std::int64_t>({}, {part}))}));
    while (inputs.back().empty())
        inputs.pop_back();
    speller.add("MultiHeadAttention", inputs,
                attributesWithout(node, {"qkv_", "do_rotary", "rotary_", "past_"}));
    speller.nodes.back().domain = microsoftDomain;
    speller.finish();
    if (node.output(1).empty())
        return;
    const std::vector<std::string> cache{speller.fresh("keys"), speller.fresh("values")};
    std::ranges::copy(cache, std::back_inserter(speller.nodes.back().outputs));
    const std::string keys = speller.addWithList("Unsqueeze", cache[0], "axes", {0});
    speller.add("Concat", {keys, speller.addWithList("Unsqueeze", cache[1], "axes", {0})},
                {{"axis", std::int64_t{0}}});
    speller.finish(1);
}

/// A Gather for each table, and a SkipLayerNormalization of their sum.
void spellOutEmbedding(NodeSpeller& speller, const Tensor& /*weight*/)
{
    enum Input { Ids, SegmentIds, Words, Positions, Segments, Gamma, Beta, Mask, PositionIds };
    const Node& node = speller.fused;
    if (speller.opset < 11)
        return;
    const auto number = [&](std::int64_t value) {
        return speller.constant(Tensor::from<std::int64_t>({}, {value}));
    };
    std::string sum = speller.addLayer("Gather", {node.input(Words), node.input(Ids)});
    if (!node.input(Segments).empty() && !node.input(SegmentIds).empty())
        sum =
            speller.add("Add",
                        {sum,
                         speller.addLayer("Gather", {node.input(Segments), node.input(SegmentIds)},
                                          {}, "/segment")});
    std::string positions = node.input(PositionIds);
    if (positions.empty()) {
        const std::string length =
            speller.add("Gather", {speller.add("Shape", {node.input(Ids)}), number(1)});
        positions = speller.add("Range", {number(0), length, number(1)});
    }
    const std::string placed =
        speller.addLayer("Gather", {node.input(Positions), positions}, {}, "/position");
    speller.add("SkipLayerNormalization", {sum, placed, node.input(Gamma), node.input(Beta)},
                {{"epsilon", node.attributeOr("epsilon", 1e-12F)}});
    speller.nodes.back().domain = microsoftDomain;
    speller.finish();
    if (!node.output(2).empty()) {
        speller.add("Add", {sum, placed});
        speller.finish(2);
    }
    if (!node.output(1).empty()) {
        // Its second output counts each text's unmasked tokens, and is 0 without a mask.
        const std::string mask = node.input(Mask).empty()
            ? speller.add("Sub", {node.input(Ids), node.input(Ids)})
            : node.input(Mask);
        speller.addWithList("ReduceSum", mask, "axes", {1}, {{"keepdims", std::int64_t{0}}});
        speller.finish(1);
    }
}

struct FusedOperator {
    std::string_view name;
    std::size_t weightInput;
    void (*spellOut)(NodeSpeller&, const Tensor& weight);
};

constexpr std::array fusedOperators{
    FusedOperator{"Attention", 1, spellOutAttention},
    FusedOperator{"EmbedLayerNormalization", 2, spellOutEmbedding},
    FusedOperator{"FusedConv", 1, spellOutConvOrGemm},
    FusedOperator{"FusedGemm", 1, spellOutConvOrGemm},
    FusedOperator{"FusedMatMul", 1, spellOutMatMul},
};

bool mayBeFused(const Node& node)
{
    return node.is("Einsum")
        || (node.domain == microsoftDomain
            && std::ranges::count(fusedOperators, node.op, &FusedOperator::name) > 0);
}

class Unfuser {
public:
    explicit Unfuser(GraphFile& file)
        : m_opset(file.opset())
        , m_names(file.graph)
    {
        forEachGraph(std::as_const(file.graph), [this](const Graph& graph) {
            for (const auto& [name, tensor] : graph.initializers)
                m_constants.emplace(name, tensor);
            for (const Node& node : graph.nodes) {
                if (const auto* value = node.attribute<Tensor>("value");
                    value != nullptr && node.is("Constant"))
                    m_constants.emplace(node.output(), *value);
            }
            for (const ValueInfo& input : graph.inputs) {
                if (input.shape && input.shape->size() == 1)
                    m_vectorInputs.insert(input.name);
            }
        });
    }

    void unfuse(Graph& graph)
    {
        std::vector<Node> nodes;
        for (Node& node : graph.nodes) {
            NodeSpeller speller(node, graph, m_names, m_opset);
            if (mayBeFused(node))
                spellOut(speller);
            if (speller.nodes.empty())
                nodes.push_back(std::move(node));
            std::ranges::move(speller.nodes, std::back_inserter(nodes));
        }
        graph.nodes = std::move(nodes);
    }

private:
    [[nodiscard]] const Tensor* weightAt(const Node& node, std::size_t input) const
    {
        const auto found = m_constants.find(node.input(input));
        return found != m_constants.end() && isQuantizable(found->second.dtype()) ? &found->second
                                                                                  : nullptr;
    }

    void spellOut(NodeSpeller& speller) const
    {
        const Node& node = speller.fused;
        if (node.is("Einsum")) {
            const std::size_t input = weightAt(node, 1) != nullptr ? 1 : 0;
            if (const Tensor* weight = weightAt(node, input))
                spellOutEinsum(speller, *weight, input);
            return;
        }
        // A mask that is fed as a vector may hold starts as well as ends, which only Attention
        // reads.
        if (node.op == "Attention" && m_vectorInputs.contains(node.input(3)))
            return;
        const FusedOperator& row =
            *std::ranges::find(fusedOperators, node.op, &FusedOperator::name);
        if (const Tensor* weight = weightAt(node, row.weightInput))
            row.spellOut(speller, *weight);
    }

    std::int64_t m_opset;
    NamePool m_names;
    std::unordered_map<std::string, Tensor> m_constants;
    std::unordered_set<std::string> m_vectorInputs;
};

} // namespace

void unfuseLayers(GraphFile& file)
{
    bool isNeeded = false;
    forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
        isNeeded = isNeeded || mayBeFused(node);
    });
    if (!isNeeded)
        return;
    Unfuser unfuser(file);
    forEachGraph(file.graph, [&](Graph& graph) { unfuser.unfuse(graph); });
}

} // namespace quantscope
