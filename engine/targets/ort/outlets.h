#pragma once

#include "engine/model/outlet.h"

namespace quantscope {

/// Whether this is an AveragePool that ONNX Runtime would fuse into an integer kernel which refuses
/// its dilations, or divides the windows that overhang the edge by another count.
[[nodiscard]] bool isIrregularPool(const Node& node);

/// The outlets of the nodes that ONNX Runtime could run on integers, in running order.
[[nodiscard]] std::vector<Outlet> findOutlets(const Graph& graph, const GraphIndex& index,
                                              const std::vector<Layer>& layers);

} // namespace quantscope
