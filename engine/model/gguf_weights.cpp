#include "engine/model/gguf_weights.h"

#include "engine/model/seq2seq.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

/// Parts of the names of the matrices that llama-quantize leaves as they are. Routers are small and
/// decide much, and the others are added, convolved or scaled by kernels that take only floats.
constexpr std::array namesKeptInFloat{"_norm.",
                                      "ffn_gate_inp",
                                      "position_embd",
                                      "token_types",
                                      "conv1d",
                                      "shortconv.conv",
                                      "altup",
                                      "laurel",
                                      "per_layer_model_proj",
                                      "attn_rel_b",
                                      ".rel_pos",
                                      ".patch_embd",
                                      ".patch_merger",
                                      "time_mix_first",
                                      "time_mix_w",
                                      "time_mix_v0",
                                      "time_mix_v1",
                                      "time_mix_v2",
                                      "time_mix_a",
                                      "time_mix_g1",
                                      "time_mix_g2",
                                      "time_mix_decay_w",
                                      "time_mix_lerp_fused"};

bool isKeptInFloat(const std::string& name)
{
    return !name.ends_with("weight")
        || std::ranges::any_of(namesKeptInFloat, [&name](const char* part) {
               return name.find(part) != std::string::npos;
           });
}

} // namespace

Layer layerOf(const GgufTensor& tensor, const Tensor& values)
{
    const std::int64_t rank = std::ssize(tensor.shape);
    const std::string result = tensor.name + " result";
    return {.id = tensor.name,
            .op = tensor.name.ends_with("token_embd.weight") ? "Gather" : "MatMul",
            .result = result,
            .dtype = values.dtype(),
            .weights = {{tensor.name, 0, values, {std::max<std::int64_t>(rank - 2, 0), rank - 1}}},
            .output = result};
}

GgufWeights weightsOf(const GgufFile& file, bool expands)
{
    GgufWeights weights;
    Graph& graph = weights.file.graph;
    graph.inputs = {{scoredTokensName, DType::Int64, Shape{1, ValueInfo::anyLength}}};
    graph.outputs = {{logitsName, DType::Float32}};
    for (const GgufTensor& tensor : file.tensors()) {
        if (tensor.shape.size() < 2 || elementCount(tensor.shape) == 0)
            continue;
        if (!tensor.isFloat() && !(tensor.isQuantized() && expands)) {
            weights.others.push_back({tensor.name, "it is not float32, float16 or bfloat16"});
        } else if (isKeptInFloat(tensor.name)) {
            weights.others.push_back({tensor.name, "llama.cpp keeps such a tensor in float"});
        } else {
            const Tensor values =
                tensor.isFloat() ? tensor.values() : convert(tensor.values(), DType::Float16);
            Layer& layer = weights.layers.emplace_back(layerOf(tensor, values));
            layer.node = graph.nodes.size();
            graph.initializers.push_back({tensor.name, values});
            graph.nodes.push_back(
                {layer.op, {tensor.name, scoredTokensName}, {layer.result}, {}, layer.id});
        }
    }
    return weights;
}

} // namespace quantscope
