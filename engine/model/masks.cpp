#include "engine/model/masks.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace quantscope {
namespace {

/// BERT's is the smallest mask in use. A positive one is subtracted, and must be far larger than
/// any factor on scores could be.
constexpr float leastNegativeMask = -1e4F;
constexpr float leastPositiveMask = 1e9F;

/// Whether that input of the node is scores that only go into a Softmax, or is added to such.
bool endsInSoftmax(const Node& node, std::size_t input)
{
    if (node.domain != microsoftDomain)
        return (node.is("Softmax") && input == 0) || (node.is("Attention") && input == 3);
    return (input == 5 && (node.op == "Attention" || node.op == "MultiHeadAttention"))
        || (input == 10 && node.op == "GroupQueryAttention");
}

void addValuesBeyond(const Graph& graph, std::unordered_set<std::string>& beyond)
{
    const auto isBeyond = [&beyond](const std::string& name) { return beyond.contains(name); };
    for (const Node& node : graph.nodes | std::views::reverse) {
        for (const Graph& body : node.subgraphs) {
            for (std::size_t i = 0; i < body.outputs.size(); ++i) {
                if (!node.is("If") || isBeyond(node.output(i)))
                    beyond.insert(body.outputs[i].name);
            }
            addValuesBeyond(body, beyond);
        }
        const OperatorInfo& info = operatorOf(node);
        const bool multiplies = (info.isLayer() && info.kind != LayerKind::Lookup) || info.integer;
        if (info.readsOnlyShape
            || (!multiplies && node.subgraphs.empty()
                && std::ranges::none_of(node.outputs, isBeyond)))
            continue;
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            if (!node.inputs[i].empty() && !endsInSoftmax(node, i))
                beyond.insert(node.inputs[i]);
        }
    }
}

/// Returns whether the tensor holds a mask.
bool shrink(Tensor& tensor, float limit)
{
    const auto isMask = [](float value) {
        return value <= leastNegativeMask || value >= leastPositiveMask;
    };
    if (tensor.dtype() != DType::Float32 || std::ranges::none_of(tensor.values<float>(), isMask))
        return false;
    tensor = tensor.copied();
    for (float& value : tensor.writable<float>())
        value = isMask(value) ? std::copysign(limit, value) : value;
    return true;
}

} // namespace

std::unordered_set<std::string> valuesBeyondSoftmax(const Graph& graph)
{
    std::unordered_set<std::string> beyond;
    for (const ValueInfo& output : graph.outputs)
        beyond.insert(output.name);
    addValuesBeyond(graph, beyond);
    return beyond;
}

std::unordered_set<std::string> shrinkMasks(Graph& graph, float limit)
{
    std::unordered_set<std::string> masks;
    const std::unordered_set<std::string> beyond = valuesBeyondSoftmax(graph);
    forEachGraph(graph, [&](Graph& each) {
        for (auto& [name, tensor] : each.initializers) {
            if (!beyond.contains(name) && shrink(tensor, limit))
                masks.insert(name);
        }
        for (Node& node : each.nodes) {
            if (!node.isAnyOf({"Constant", "ConstantOfShape"}) || beyond.contains(node.output()))
                continue;
            for (Attribute& attribute : node.attributes) {
                if (auto* value = std::get_if<Tensor>(&attribute.value);
                    value != nullptr && shrink(*value, limit))
                    masks.insert(node.output());
            }
        }
    });
    return masks;
}

} // namespace quantscope
