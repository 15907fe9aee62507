#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// The way out of a node that could compute on integers.
///
/// Rounding commutes with Relu, Clip, MaxPool and operators that merely move elements. So the
/// node's output and the values that follow it through such operators, each with a single reader,
/// can all share the quantizer of the last, and that last value comes out just as if it alone had
/// been quantized.
struct Outlet {
    std::size_t node = 0;
    std::vector<std::string> values; ///< The node's own output first.

    [[nodiscard]] const std::string& end() const { return values.back(); }
};

/// With respect to its first input.
[[nodiscard]] bool commutesWithRounding(const Node& node);

/// The outlet of the node at that place in the graph.
[[nodiscard]] Outlet outletOf(const Graph& graph, const GraphIndex& index, std::size_t node);

/// The outlets of the layers, and of each node that `joins` accepts and that only such outlets
/// feed, in running order. A table lookup feeds none, since it does no arithmetic.
[[nodiscard]] std::vector<Outlet> traceOutlets(const Graph& graph, const GraphIndex& index,
                                               const std::vector<Layer>& layers,
                                               const std::function<bool(const Node&)>& joins);

} // namespace quantscope
