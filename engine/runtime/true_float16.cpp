#include "engine/runtime/true_float16.h"

#include "engine/model/graph_index.h"
#include "engine/model/value_types.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

void widen(Tensor& tensor)
{
    if (tensor.dtype() == DType::Float16)
        tensor = convert(tensor, DType::Float32);
}

void widenAttributes(Node& node)
{
    for (Attribute& attribute : node.attributes) {
        auto* number = std::get_if<std::int64_t>(&attribute.value);
        if (auto* tensor = std::get_if<Tensor>(&attribute.value))
            widen(*tensor);
        else if (number != nullptr && *number == static_cast<std::int64_t>(DType::Float16)
                 && (attribute.name == "to" || attribute.name.ends_with("dtype")))
            *number = static_cast<std::int64_t>(DType::Float32);
    }
}

void widenDeclarations(Graph& graph)
{
    for (NamedTensor& initializer : graph.initializers)
        widen(initializer.tensor);
    for (auto* infos : {&graph.inputs, &graph.outputs, &graph.valueInfo}) {
        for (ValueInfo& info : *infos) {
            if (info.dtype == DType::Float16)
                info = {info.name, DType::Float32, info.shape};
        }
    }
}

Node castOf(const std::string& from, const std::string& to, DType type)
{
    return {"Cast", {from}, {to}, {{"to", static_cast<std::int64_t>(type)}}};
}

} // namespace

bool computesInFloat16(const GraphFile& file)
{
    const ValueTypes types(file);
    bool found = false;
    forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
        found = found || types.of(node.firstOutput()) == DType::Float16;
    });
    return found;
}

std::unordered_map<std::string, std::string> spellOutFloat16(GraphFile& file)
{
    std::unordered_map<std::string, std::string> unrounded;
    for (const auto* infos : {&file.graph.inputs, &file.graph.outputs}) {
        if (std::ranges::count(*infos, DType::Float16, &ValueInfo::dtype) > 0)
            return unrounded;
    }
    const ValueTypes types(file);
    NamePool names(file.graph);
    forEachGraph(file.graph, [&](Graph& graph) {
        widenDeclarations(graph);
        for (Node& node : std::exchange(graph.nodes, {})) {
            widenAttributes(node);
            std::vector<Node> roundings;
            for (std::string& output : node.outputs) {
                if (types.of(output) != DType::Float16 || !node.subgraphs.empty())
                    continue;
                const std::string& exact = unrounded[output] = names.fresh(output + "_unrounded");
                const std::string half = names.fresh(output + "_rounded");
                roundings.push_back(castOf(exact, half, DType::Float16));
                roundings.push_back(castOf(half, std::exchange(output, exact), DType::Float32));
            }
            graph.nodes.push_back(std::move(node));
            std::ranges::move(roundings, std::back_inserter(graph.nodes));
        }
    });
    return unrounded;
}

} // namespace quantscope
