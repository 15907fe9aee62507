#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// The way out of a node that could compute on integers: a layer, or an Add or average pool that
/// only such nodes feed.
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

/// Whether this is an AveragePool that ONNX Runtime would fuse into an integer kernel which refuses
/// its dilations, or divides the windows that overhang the edge by another count.
[[nodiscard]] bool isIrregularPool(const Node& node);

/// In running order.
[[nodiscard]] std::vector<Outlet> findOutlets(const Graph& graph, const GraphIndex& index,
                                              const std::vector<Layer>& layers);

} // namespace quantscope
