#include "engine/targets/ort/outlets.h"

#include "engine/model/operators.h"

namespace quantscope {

bool isIrregularPool(const Node& node)
{
    return node.is("AveragePool")
        && (node.attribute<Shape>("dilations") != nullptr
            || node.attributeOr<std::int64_t>("ceil_mode", 0) != 0);
}

std::vector<Outlet> findOutlets(const Graph& graph, const GraphIndex& index,
                                const std::vector<Layer>& layers)
{
    return traceOutlets(graph, index, layers, [](const Node& node) {
        return operatorOf(node).runsOnCodes && !isIrregularPool(node);
    });
}

} // namespace quantscope
