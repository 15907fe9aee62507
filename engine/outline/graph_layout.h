#pragma once

#include "engine/outline/layered_layout.h"
#include "engine/outline/outline.h"

namespace quantscope {

/// The height of an open block's title, in the units of the layout: pixels at a zoom of 1.
constexpr double blockTitleHeight = 26;

struct PlacedItem {
    std::size_t item = 0;
    Area area;
    bool isOpen = false; ///< Whether it is a block that is drawn as a frame around its content.
};

/// Stands for all edges between two placed items.
struct PlacedEdge {
    std::size_t from = 0;
    std::size_t to = 0;
    std::size_t edge = 0; ///< The first of them, in the outline.
    std::vector<Point> route;
};

/// Where the items and edges of an outline are drawn.
struct GraphLayout {
    Area whole;
    std::vector<PlacedItem> items; ///< A block comes before its content.
    std::vector<PlacedEdge> edges;
    /// For each item of the outline: its place in `items`, or that of the folded block that hides
    /// it. It is unset for shape arithmetic that is left out.
    std::vector<std::optional<std::size_t>> placeOf;
};

/// Lays each open block out by itself, and then as one box among its neighbours.
[[nodiscard]] GraphLayout layOut(const Outline& outline, const Folding& folding,
                                 const Job& job = {});

} // namespace quantscope
