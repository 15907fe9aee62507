#pragma once

#include "engine/model/model.h"

#include <set>

namespace quantscope {

/// An input, an output or a node of a model, or a block that holds other items.
struct OutlineItem {
    enum class Kind { Input, Output, Node, Block };

    Kind kind = Kind::Node;
    std::string id;     ///< Its full name. A layer has its id.
    std::string name;   ///< A short one.
    std::string op;     ///< Of an input or an output, its type and shape.
    std::string result; ///< Of a node, its first output.
    std::size_t parent = 0;
    std::vector<std::size_t> children; ///< In running order.
    std::vector<std::size_t> layers;   ///< The layer that it is, or those that it holds.
    std::size_t nodes = 0;             ///< That it is or holds, apart from shape arithmetic.
    /// Whether it only computes with shapes, or holds nothing else.
    bool isShapeArithmetic = false;

    [[nodiscard]] bool isBlock() const { return kind == Kind::Block; }
};

/// A value on its way from the item that makes it to one that reads it.
struct OutlineEdge {
    std::size_t from = 0;
    std::size_t to = 0;
    std::string value;
    std::optional<std::size_t> input; ///< Of the reading node; unset for the output of a graph.
};

/// A model's graph as a tree of blocks. A block is a subgraph, a module that occurs several times
/// or, where the names tell nothing, a run of operators that repeats.
struct Outline {
    std::vector<OutlineItem> items; ///< The first is the block of the whole model.
    std::vector<OutlineEdge> edges; ///< In the running order of their readers.
    std::vector<std::size_t> itemOfLayer;

    /// Whether `item` is `block` or lies in it, at any depth.
    [[nodiscard]] bool isInside(std::size_t item, std::size_t block) const;

    /// The model's outputs that depend on the item.
    [[nodiscard]] std::vector<std::size_t> outputsFedBy(std::size_t item) const;

    /// The items whose names or operator hold `text`, in any letter case.
    [[nodiscard]] std::vector<std::size_t> find(std::string_view text) const;
};

/// Throws for a checkpoint.
[[nodiscard]] Outline outlineOf(const Model& model);

/// How much of an outline is on show.
struct Folding {
    std::set<std::size_t> open; ///< Blocks.
    bool showsShapeArithmetic = false;

    /// Every block is folded but those that hold most of the model.
    [[nodiscard]] static Folding usualFor(const Outline& outline);

    /// Opens whatever hides the item.
    void reveal(const Outline& outline, std::size_t item);

    bool operator==(const Folding&) const = default;
};

} // namespace quantscope
