#include "engine/runtime/packed_values.h"

#include <algorithm>
#include <unordered_set>

namespace quantscope {
namespace {

bool isPacked(DType type)
{
    return bitWidth(type) > 0 && bitWidth(type) < 8;
}

bool namesPackedType(const Attribute& attribute)
{
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value))
        return isPacked(tensor->dtype());
    const auto* type = std::get_if<std::int64_t>(&attribute.value);
    return type != nullptr && (attribute.name == "to" || attribute.name == "output_dtype")
        && isPacked(static_cast<DType>(*type));
}

} // namespace

bool computesPackedValues(const Graph& graph)
{
    std::unordered_set<std::string> given;
    forEachGraph(graph, [&](const Graph& each) {
        for (const auto& [name, tensor] : each.initializers) {
            if (isPacked(tensor.dtype()))
                given.insert(name);
        }
        for (const ValueInfo& input : each.inputs) {
            if (isPacked(input.dtype))
                given.insert(input.name);
        }
    });
    const auto isGiven = [&](const std::string& name) { return given.contains(name); };
    bool found = false;
    forEachNode(graph, [&](const Node& node, const NodePlace& /*place*/) {
        // Stored codes that are transposed are folded into other stored codes.
        if (node.is("Transpose") && isGiven(node.input(0))) {
            given.insert(node.output());
            return;
        }
        const bool unpacks =
            node.op == "DequantizeLinear" || node.op == "Cast" || node.op == "GatherBlockQuantized";
        found = found || std::ranges::any_of(node.attributes, namesPackedType)
            || (!unpacks && std::ranges::any_of(node.inputs, isGiven));
    });
    return found;
}

} // namespace quantscope
