#pragma once

#include <cstddef>
#include <vector>

namespace quantscope {

struct Point {
    double x = 0;
    double y = 0;
};

/// A rectangle, whose y grows downwards.
struct Area {
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;
};

/// A box of a flat graph, which is laid out in rows from top to bottom.
struct Cell {
    /// An entrance is a point on the top edge of the drawing, and an exit one on the bottom edge.
    enum class Place { Inside, Entrance, Exit };

    Area area; ///< Its size is given, and the layout finds its position.
    Place place = Place::Inside;
};

struct Link {
    std::size_t from = 0;
    std::size_t to = 0;
    std::vector<Point> route; ///< The layout fills in the points between the two cells.
};

/// Positions the cells by Sugiyama's method and returns the size of the drawing. Links from one
/// cell share their way for as long as they can. Where links form a cycle, the earlier cell is put
/// higher.
Area layOutInRows(std::vector<Cell>& cells, std::vector<Link>& links);

} // namespace quantscope
