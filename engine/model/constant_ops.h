#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Whether `evaluateConstant()` knows the node's operator.
[[nodiscard]] bool isFoldable(const Node& node);

/// The node's outputs for constant `inputs`, in which null is an optional input left out. Nothing
/// where the operands are not ones that it handles; a model at fault is for the runtime to refuse.
[[nodiscard]] std::optional<std::vector<Tensor>> evaluateConstant(
    const Node& node, const std::vector<const Tensor*>& inputs, std::size_t maxElements = SIZE_MAX);

} // namespace quantscope
