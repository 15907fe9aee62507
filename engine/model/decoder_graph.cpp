#include "engine/model/decoder_graph.h"

#include "engine/base/error.h"
#include "engine/model/gguf_weights.h"
#include "engine/model/seq2seq.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace quantscope {
namespace {

/// Which two channels of a head turn together.
enum class Rotary { None, Neighbours, Halves };

/// What the tensors cannot tell. Biases, a gate, joined projections, norms of queries and keys and
/// a table of positions are used wherever the file has them.
struct DecoderKind {
    std::string_view architecture;
    Rotary rotary;
    bool centresInNorm = false;
};

constexpr std::array decoderKinds{
    DecoderKind{"llama", Rotary::Neighbours}, DecoderKind{"qwen2", Rotary::Halves},
    DecoderKind{"qwen3", Rotary::Halves}, DecoderKind{"gpt2", Rotary::None, true}};

/// Its values have a row for each token.
class DecoderBuilder {
public:
    DecoderBuilder(const GgufFile& file, const DecoderKind& kind, std::int64_t tokens)
        : m_file(file)
        , m_kind(kind)
        , m_tokens(tokens)
        , m_heads(countOfSetting("attention.head_count"))
        , m_sharedHeads(countOfSetting("attention.head_count_kv", m_heads))
        , m_headSize(
              countOfSetting("attention.key_length", countOfSetting("embedding_length") / m_heads))
    {
    }

    Graph build() &&
    {
        const std::string table = "token_embd.weight";
        const bool isTied = !has("output.weight");
        const std::string lookup = isTied ? concat(table, lookupEnding) : table;
        // Under two names, the head's weight is not shared, and can be fitted.
        m_graph.initializers.push_back({lookup, valuesOf(table)});
        if (isTied)
            m_graph.initializers.push_back({table, m_graph.initializers.back().tensor});
        std::string x = add("Gather", {lookup, shaped(scoredTokensName, {m_tokens})}, {}, lookup);
        if (const char* positions = "position_embd.weight"; has(positions)) {
            const Tensor all = valuesOf(positions);
            x = add("Add", {x, constant(all.rows(0, std::min(m_tokens, all.shape().front())))});
        }
        if (m_kind.rotary != Rotary::None)
            addAngles();
        for (std::int64_t i = 0; i < countOfSetting("block_count"); ++i) {
            const std::string block = concat("blk.", i, '.');
            x = add("Add", {x, attend(normed(x, concat(block, "attn_norm")), block)});
            x = add("Add", {x, feedForward(normed(x, concat(block, "ffn_norm")), block)});
        }
        x = normed(x, "output_norm");
        shaped(isTied ? add("Gemm", {x, table}, {{"transB", std::int64_t{1}}}, table)
                      : linear(x, "output"),
               {1, m_tokens, -1});
        m_graph.nodes.back().outputs = {logitsName};
        m_graph.name = "decoder";
        m_graph.inputs = {{scoredTokensName, DType::Int64, Shape{1, m_tokens}}};
        m_graph.outputs = {{logitsName, DType::Float32, Shape{1, m_tokens, ValueInfo::anyLength}}};
        return std::move(m_graph);
    }

private:
    [[nodiscard]] bool has(const std::string& name) const { return m_file.find(name) != nullptr; }

    [[nodiscard]] std::int64_t countOfSetting(const char* key, std::int64_t usual = 0) const
    {
        const double count = m_file.setting(key).value_or(static_cast<double>(usual));
        if (count >= 1 && count < 1e6)
            return std::llround(count);
        throw badInput("the file has no single number for ", inQuotes(key));
    }

    [[nodiscard]] Tensor valuesOf(const std::string& name) const
    {
        const GgufTensor* tensor = m_file.find(name);
        if (tensor == nullptr)
            throw badInput("it is no dense decoder, since it lacks ", inQuotes(name));
        Tensor values = convert(tensor->values(), DType::Float32);
        releaseMapped(tensor->bytes.bytes());
        return values;
    }

    std::string constant(Tensor values, std::string name = {})
    {
        name = name.empty() ? concat("constant", m_graph.initializers.size()) : name;
        return m_graph.initializers.emplace_back(name, std::move(values)).name;
    }

    std::string add(const char* op, std::vector<std::string> inputs,
                    std::vector<Attribute> attributes = {}, const std::string& name = {})
    {
        const std::string result = concat("value", m_graph.nodes.size());
        m_graph.nodes.push_back({op, std::move(inputs), {result}, std::move(attributes), name});
        return result;
    }

    std::string shaped(const std::string& x, const Shape& shape)
    {
        return add("Reshape", {x, constant(Tensor::from({std::ssize(shape)}, shape))});
    }

    /// `x`, the module's weight and its bias, if it has one.
    std::vector<std::string> operandsOf(const std::string& x, const std::string& module)
    {
        std::vector inputs{x, constant(valuesOf(module + ".weight"), module + ".weight")};
        if (has(module + ".bias"))
            inputs.push_back(constant(valuesOf(module + ".bias")));
        return inputs;
    }

    std::string linear(const std::string& x, const std::string& module)
    {
        return add("Gemm", operandsOf(x, module), {{"transB", std::int64_t{1}}},
                   module + ".weight");
    }

    std::string normed(const std::string& x, const std::string& module)
    {
        const bool centres = m_kind.centresInNorm;
        const double epsilon = m_file
                                   .setting(centres ? "attention.layer_norm_epsilon"
                                                    : "attention.layer_norm_rms_epsilon")
                                   .value_or(0);
        return add(centres ? "LayerNormalization" : "RMSNormalization", operandsOf(x, module),
                   {{"epsilon", static_cast<float>(epsilon)}});
    }

    void addAngles()
    {
        const std::int64_t pairs = countOfSetting("rope.dimension_count", m_headSize) / 2;
        const double base = m_file.setting("rope.freq_base").value_or(10'000);
        const double stretch = m_file.text(m_file.architecture() + ".rope.scaling.type") == "linear"
            ? m_file.setting("rope.scaling.factor").value_or(1)
            : 1;
        std::vector<float> factors = has("rope_freqs.weight")
            ? toVector<float>(valuesOf("rope_freqs.weight"))
            : std::vector<float>();
        factors.resize(pairs, 1);
        std::vector<float> cosines;
        std::vector<float> sines;
        for (std::int64_t token = 0; token < m_tokens; ++token) {
            for (std::int64_t pair = 0; pair < pairs; ++pair) {
                const double angle = static_cast<double>(token) / stretch / factors[pair]
                    / std::pow(base, static_cast<double>(pair) / static_cast<double>(pairs));
                cosines.push_back(static_cast<float>(std::cos(angle)));
                sines.push_back(static_cast<float>(std::sin(angle)));
            }
        }
        constant(Tensor::from({1, m_tokens, pairs}, cosines), "cosines");
        constant(Tensor::from({1, m_tokens, pairs}, sines), "sines");
        m_turnedChannels = 2 * pairs;
    }

    /// Returns queries or keys with a leading axis for the batch, as Attention takes them.
    std::string positioned(std::string x, std::int64_t heads, const std::string& norm)
    {
        if (has(norm + ".weight"))
            x = normed(shaped(x, {-1, m_headSize}), norm);
        x = shaped(x, {1, m_tokens, -1});
        if (m_kind.rotary == Rotary::None)
            return x;
        return add("RotaryEmbedding", {x, "cosines", "sines"},
                   {{"interleaved", std::int64_t{m_kind.rotary == Rotary::Neighbours ? 1 : 0}},
                    {"num_heads", heads},
                    {"rotary_embedding_dim", m_turnedChannels}});
    }

    std::string attend(const std::string& x, const std::string& block)
    {
        std::vector<std::string> parts;
        if (has(block + "attn_qkv.weight")) {
            const Shape widths{m_heads * m_headSize, m_sharedHeads * m_headSize,
                               m_sharedHeads * m_headSize};
            add("Split", {linear(x, block + "attn_qkv"), constant(Tensor::from({3}, widths))},
                {{"axis", std::int64_t{1}}});
            parts = m_graph.nodes.back().outputs = {block + "queries", block + "keys",
                                                    block + "values"};
        } else {
            parts = {linear(x, block + "attn_q"), linear(x, block + "attn_k"),
                     linear(x, block + "attn_v")};
        }
        const std::string mixed = add("Attention",
                                      {positioned(parts[0], m_heads, block + "attn_q_norm"),
                                       positioned(parts[1], m_sharedHeads, block + "attn_k_norm"),
                                       shaped(parts[2], {1, m_tokens, -1})},
                                      {{"is_causal", std::int64_t{1}},
                                       {"q_num_heads", m_heads},
                                       {"kv_num_heads", m_sharedHeads}});
        return linear(shaped(mixed, {m_tokens, -1}), block + "attn_output");
    }

    std::string feedForward(const std::string& x, const std::string& block)
    {
        const std::string up = linear(x, block + "ffn_up");
        if (!has(block + "ffn_gate.weight"))
            return linear(add("Gelu", {up}, {{"approximate", std::string("tanh")}}),
                          block + "ffn_down");
        const std::string gate = linear(x, block + "ffn_gate");
        return linear(add("Mul", {add("Mul", {gate, add("Sigmoid", {gate})}), up}),
                      block + "ffn_down");
    }

    const GgufFile& m_file;
    const DecoderKind& m_kind;
    std::int64_t m_tokens;
    std::int64_t m_heads;
    std::int64_t m_sharedHeads; ///< Of keys and values.
    std::int64_t m_headSize;
    std::int64_t m_turnedChannels = 0;
    Graph m_graph;
};

} // namespace

std::optional<std::string> whyNoDecoderGraph(const GgufFile& file)
{
    if (std::ranges::count(decoderKinds, file.architecture(), &DecoderKind::architecture) == 0)
        return concat("there is no graph for the architecture ", inQuotes(file.architecture()));
    if (file.setting("expert_count").value_or(0) > 0)
        return "there is no graph for a mixture of experts";
    return std::nullopt;
}

GraphFile decoderGraphOf(const GgufFile& file, std::int64_t tokens)
{
    if (const std::optional<std::string> reason = whyNoDecoderGraph(file))
        throw badInput(*reason);
    const auto* kind =
        std::ranges::find(decoderKinds, file.architecture(), &DecoderKind::architecture);
    return {.irVersion = 11,
            .opsets = {{"", 23}},
            .graph = DecoderBuilder(file, *kind, tokens).build()};
}

} // namespace quantscope
