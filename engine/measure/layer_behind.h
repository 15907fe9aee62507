#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// The layer's own node, or the operator that stands for it, from a value at most `steps` nodes
/// after it.
[[nodiscard]] inline std::optional<std::size_t> layerBehind(const Graph& graph,
                                                            const GraphIndex& index,
                                                            const std::string& value, int steps = 6)
{
    const std::optional<std::size_t> at = index.producer(value);
    if (!at || !floatOperatorOf(graph.nodes[*at]).empty())
        return at;
    for (const std::string& input : graph.nodes[*at].inputs) {
        if (const auto found =
                steps > 0 ? layerBehind(graph, index, input, steps - 1) : std::nullopt)
            return found;
    }
    return std::nullopt;
}

} // namespace quantscope
