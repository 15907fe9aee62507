#include "engine/audit/interface.h"

#include <algorithm>

namespace quantscope {
namespace {

void renameValue(Graph& graph, const std::string& from, const std::string& to)
{
    for (Node& node : graph.nodes) {
        std::ranges::replace(node.inputs, from, to);
        std::ranges::replace(node.outputs, from, to);
        for (Graph& subgraph : node.subgraphs)
            renameValue(subgraph, from, to);
    }
}

} // namespace

std::string matchFloatTypes(const Model& model, GraphFile& candidate)
{
    Graph& graph = candidate.graph;
    NamePool names(graph);
    std::vector<std::string> changed;
    for (const bool isInput : {true, false}) {
        const std::vector<ValueInfo>& wanted =
            isInput ? model.graph().inputs : model.graph().outputs;
        for (ValueInfo& value : isInput ? graph.inputs : graph.outputs) {
            const auto own = std::ranges::find(wanted, value.name, &ValueInfo::name);
            if (own == wanted.end() || own->dtype == value.dtype || !isFloating(own->dtype)
                || !isFloating(value.dtype))
                continue;
            changed.push_back(concat(inQuotes(value.name), " as ", nameOf(value.dtype)));
            const std::string inner = names.fresh(value.name + "_inner");
            renameValue(graph, value.name, inner);
            std::erase_if(graph.valueInfo,
                          [&value](const ValueInfo& info) { return info.name == value.name; });
            Node cast{.op = "Cast",
                      .inputs = {isInput ? value.name : inner},
                      .outputs = {isInput ? inner : value.name}};
            cast.setAttribute("to", static_cast<std::int64_t>(isInput ? value.dtype : own->dtype));
            graph.nodes.insert(isInput ? graph.nodes.begin() : graph.nodes.end(), std::move(cast));
            value = {.name = value.name, .dtype = own->dtype, .shape = value.shape};
        }
    }
    return changed.empty() ? ""
                           : concat("Unlike the float model, the file has ", listOf(changed, 3),
                                    ", so its caller must convert them.");
}

} // namespace quantscope
