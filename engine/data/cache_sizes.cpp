#include "engine/data/cache_sizes.h"

#include "engine/data/input_roles.h"
#include "engine/data/model_folder.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text_config.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Each is 0 or less where it is not known.
struct CacheHeads {
    std::int64_t count = 0;
    std::int64_t size = 0;
};

/// A cache's last axes run over its heads, the earlier tokens and each head's values.
bool hasOpenHeads(const ValueInfo& input)
{
    if (roleOf(input) != InputRole::Cache)
        return false;
    const Shape shape = input.shape.value_or(Shape());
    return shape.size() >= 4 && shape[shape.size() - 2] < 0
        && (shape.back() < 0 || shape[shape.size() - 3] < 0);
}

/// Finds what a graph says about the heads of its caches.
class CacheGraph {
public:
    explicit CacheGraph(const Model& model)
        : m_graph(flattened(model.graph()))
        , m_index(m_graph)
    {
    }

    [[nodiscard]] CacheHeads headsOf(const std::string& cache) const
    {
        for (const GraphIndex::Use& use : m_index.uses(cache)) {
            const Node& node = m_graph.nodes[use.node];
            if (node.is("Concat") && node.inputs.size() == 2)
                return headsOfNewTokens(node.input(1 - use.input));
            if (node.op == "GroupQueryAttention" || node.op == "MultiHeadAttention")
                return headsOfAttention(node,
                                        mentions(cache, {"value"}) && !mentions(cache, {".key"}));
        }
        return {};
    }

private:
    [[nodiscard]] const Node* producerOf(const std::string& value) const
    {
        const std::optional<std::size_t> place = m_index.producer(value);
        return place ? &m_graph.nodes[*place] : nullptr;
    }

    [[nodiscard]] Shape declaredShapeOf(const std::string& value) const
    {
        const auto found = std::ranges::find(m_graph.valueInfo, value, &ValueInfo::name);
        return found != m_graph.valueInfo.end() ? found->shape.value_or(Shape()) : Shape();
    }

    /// Returns the length of the value's last axis, from the projection that makes it.
    [[nodiscard]] std::int64_t widthOf(std::string value) const
    {
        while (const Node* node = producerOf(value)) {
            if (const Shape shape = declaredShapeOf(value); !shape.empty() && shape.back() > 0)
                return shape.back();
            if (node->op == "MatMulNBits")
                return node->attributeOr<std::int64_t>("N", 0);
            if (const Tensor* weights = m_index.constant(node->input(1));
                node->is("MatMul") && weights != nullptr && weights->rank() == 2)
                return weights->shape().back();
            if (!node->isAnyOf({"Add", "Mul", "Cast", "Identity"}) && node->op != "RotaryEmbedding")
                break;
            value = node->input(m_index.constant(node->input(0)) != nullptr ? 1 : 0);
        }
        return 0;
    }

    [[nodiscard]] CacheHeads headsOfAttention(const Node& node, bool isOfValues) const
    {
        const auto queries = node.attributeOr<std::int64_t>("num_heads", 0);
        const std::int64_t count = node.attributeOr("kv_num_heads", queries);
        if (std::min(queries, count) <= 0 || std::max(queries, count) > INT32_MAX)
            return {};
        // Without an input of their own, the keys and values are packed behind the queries.
        const std::string& own = node.input(isOfValues ? 2 : 1);
        return {.count = count,
                .size = own.empty() ? widthOf(node.input(0)) / (queries + (2 * count))
                                    : widthOf(own) / count};
    }

    [[nodiscard]] CacheHeads headsOfNewTokens(const std::string& value) const
    {
        if (const Shape shape = declaredShapeOf(value); shape.size() == 4 && shape[3] > 0)
            return {.count = shape[1], .size = shape[3]};
        const Node* swap = producerOf(value);
        if (swap == nullptr || !swap->is("Transpose")
            || swap->attributeOr("perm", Shape()) != Shape{0, 2, 1, 3})
            return {};
        const Node* split = producerOf(swap->input(0));
        const Tensor* target =
            split != nullptr && split->is("Reshape") ? m_index.constant(split->input(1)) : nullptr;
        if (target == nullptr || target->size() != 4)
            return {};
        const Shape shape = toVector<std::int64_t>(*target);
        return {.count = shape[2], .size = shape[3]};
    }

    Graph m_graph;
    GraphIndex m_index;
};

CacheHeads headsIn(const nlohmann::json& json)
{
    const auto at = [&json](std::initializer_list<const char*> keys) {
        return static_cast<std::int64_t>(countIn(json, keys).value_or(0));
    };
    const std::int64_t queries = at({"num_attention_heads", "n_head", "num_heads"});
    const std::int64_t shared = partOf(json, "multi_query") == true ? 1 : queries;
    CacheHeads heads{.count = at({"num_key_value_heads"}),
                     .size = at({"head_size", "head_dim", "d_kv"})};
    if (heads.count == 0)
        heads.count = shared;
    // With latent attention, the heads' size does not follow from the model's width.
    if (heads.size == 0 && queries > 0 && !json.contains("qk_nope_head_dim"))
        heads.size = at({"hidden_size", "n_embd", "d_model"}) / queries;
    return heads;
}

CacheHeads headsInGenaiConfig(const Path& model)
{
    const Path path = companionOf(model, "genai_config.json");
    return path.empty() ? CacheHeads() : readJsonFile(path, [](const nlohmann::json& json) {
        return headsIn(partOf(partOf(json, "model"), "decoder"));
    });
}

void fillOpenHeads(Shape& shape, CacheHeads heads)
{
    if (std::int64_t& count = shape[shape.size() - 3]; count < 0 && heads.count > 0)
        count = heads.count;
    if (shape.back() < 0 && heads.size > 0)
        shape.back() = heads.size;
}

} // namespace

bool isDecoder(const std::vector<ValueInfo>& inputs)
{
    return hasCache(inputs) && std::ranges::count(inputs, InputRole::Tokens, roleOf) > 0;
}

std::vector<ValueInfo> withCacheSizes(std::vector<ValueInfo> inputs, const Model& model)
{
    if (std::ranges::none_of(inputs, hasOpenHeads))
        return inputs;
    const CacheGraph graph(model);
    const CacheHeads ofGenai = headsInGenaiConfig(modelPathOf(model));
    const CacheHeads ofConfig = headsIn(textModelConfigOf(modelPathOf(model)));
    for (ValueInfo& input : inputs) {
        if (!hasOpenHeads(input))
            continue;
        Shape shape = input.shape.value_or(Shape());
        // The graph comes first, since its layers may differ from each other.
        for (const CacheHeads heads : {graph.headsOf(input.name), ofGenai, ofConfig})
            fillOpenHeads(shape, heads);
        input.shape = shape;
    }
    return inputs;
}

void requireCacheSizes(const std::vector<ValueInfo>& inputs)
{
    if (const auto open = std::ranges::find_if(inputs, hasOpenHeads);
        open != inputs.end() && isDecoder(inputs))
        throw badInput(
            "The cache ", inQuotes(open->name), " is ", describeType(*open),
            ", and neither the graph, genai_config.json nor config.json gives its head size "
            "and number of heads. Put one of those files beside the model, or save whole "
            "feeds as .npz files in a folder.");
}

} // namespace quantscope
