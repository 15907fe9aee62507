#pragma once

#include "engine/measure/deployment.h"
#include "engine/outline/outline.h"

namespace quantscope {

/// How a value travels along an edge of the export.
struct EdgeFormat {
    std::string codes;        ///< Such as "uint8"; empty for a value that is not rounded.
    bool quantizes = false;   ///< Whether it is turned into codes on this edge.
    bool dequantizes = false; ///< Whether the reader gets it as floats again.
};

/// What a plan makes of an outline. Each list is by the outline's items or edges.
struct GraphFormats {
    std::vector<EdgeFormat> edges;
    std::vector<std::size_t> integerNodes; ///< Of the nodes that the item is or holds.
    std::vector<std::size_t> floatNodes;   ///< Of those that `floatOperatorsIn()` counts.
    std::vector<std::string> kernels;      ///< Empty where the plan expects none in particular.

    /// These two are empty unless the export is in float16.
    std::vector<std::size_t> float32Nodes; ///< Of the nodes that the item is or holds.
    std::vector<std::string> whyFloat32;   ///< A clause for such a node.
};

[[nodiscard]] GraphFormats formatsOf(const Model& model, const Outline& outline, const Plan& plan);

/// The operators in a block that are no layers and compute in float, such as "9 HardSwish", the
/// commonest first. Those that only move values are left out.
[[nodiscard]] std::vector<std::string> floatOperatorsIn(const Outline& outline,
                                                        const GraphFormats& formats,
                                                        std::size_t block);

/// A figure for each item of an outline, unset where it has none. A block has the sum of its
/// content.
using ItemFigures = std::vector<std::optional<double>>;

/// `byLayer` has an entry for each of the model's layers.
[[nodiscard]] ItemFigures sumOverBlocks(const Outline& outline,
                                        const std::vector<std::optional<double>>& byLayer);

/// `member` is the time in the float model or in the export.
[[nodiscard]] ItemFigures sumOverBlocks(const Outline& outline, const std::vector<NodeTime>& times,
                                        double NodeTime::* member);

} // namespace quantscope
