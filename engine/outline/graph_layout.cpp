#include "engine/outline/graph_layout.h"

#include <algorithm>
#include <map>

namespace quantscope {
namespace {

constexpr double framePadding = 14;

Area sizeOf(const OutlineItem& item)
{
    if (item.isBlock())
        return {.width = 230, .height = 60};
    if (item.kind == OutlineItem::Kind::Node && item.layers.empty())
        return {.width = std::clamp(28 + (7.5 * static_cast<double>(item.op.size())), 76.0, 190.0),
                .height = 24};
    return {.width = 204, .height = item.layers.empty() ? 38.0 : 42.0};
}

class BlockLayout {
public:
    BlockLayout(const Outline& outline, const Folding& folding, const Job& job)
        : m_outline(outline)
        , m_folding(folding)
        , m_job(job)
        , m_cellOf(outline.items.size())
    {
        m_result.placeOf.resize(outline.items.size());
    }

    GraphLayout take() &&
    {
        addContent(0);
        addEdges();
        m_result.whole = measure(0);
        position(0, {});
        for (std::size_t i = 0; i < m_result.edges.size(); ++i)
            route(m_result.edges[i], m_legs[i]);
        return std::move(m_result);
    }

private:
    /// The content of one open block.
    struct Level {
        std::vector<Cell> cells;
        std::vector<Link> links;
        std::map<std::size_t, std::size_t>
            ports; ///< The cell where an item's value enters or leaves.
        std::map<std::pair<std::size_t, std::size_t>, std::size_t> linkOf;
        Point origin;
    };

    /// The part of an edge that lies directly in one block.
    struct Leg {
        std::size_t block;
        std::size_t link;
    };

    [[nodiscard]] std::size_t parentOf(std::size_t item) const
    {
        return m_outline.items[item].parent;
    }

    void hideIn(std::size_t place, std::size_t item)
    {
        if (m_outline.items[item].isShapeArithmetic && !m_folding.showsShapeArithmetic)
            return;
        m_result.placeOf[item] = place;
        for (const std::size_t child : m_outline.items[item].children)
            hideIn(place, child);
    }

    void addContent(std::size_t block)
    {
        Level& level = m_levels[block];
        for (const std::size_t child : m_outline.items[block].children) {
            hideIn(m_result.items.size(), child);
            if (!m_result.placeOf[child])
                continue;
            m_cellOf[child] = level.cells.size();
            level.cells.push_back({sizeOf(m_outline.items[child])});
            m_result.items.push_back({child, {}, m_folding.open.contains(child)});
            if (m_result.items.back().isOpen)
                addContent(child);
        }
    }

    std::size_t portOf(std::size_t block, std::size_t source, Cell::Place place)
    {
        Level& level = m_levels[block];
        const auto [port, isNew] = level.ports.emplace(source, level.cells.size());
        if (isNew)
            level.cells.push_back({.place = place});
        return port->second;
    }

    Leg legOf(std::size_t block, std::size_t from, std::size_t to)
    {
        Level& level = m_levels[block];
        const auto [link, isNew] = level.linkOf.emplace(std::pair(from, to), level.links.size());
        if (isNew)
            level.links.push_back({from, to});
        return {block, link->second};
    }

    /// Out of the source's blocks, across the block that holds both, and into the reader's.
    std::vector<Leg> legsBetween(std::size_t source, std::size_t reader)
    {
        std::vector<Leg> legs;
        std::size_t from = source;
        for (; !m_outline.isInside(reader, parentOf(from)); from = parentOf(from))
            legs.push_back(legOf(parentOf(from), m_cellOf[from],
                                 portOf(parentOf(from), source, Cell::Place::Exit)));
        const std::ptrdiff_t across = std::ssize(legs);
        std::size_t to = reader;
        for (; parentOf(to) != parentOf(from); to = parentOf(to))
            legs.insert(legs.begin() + across,
                        legOf(parentOf(to), portOf(parentOf(to), source, Cell::Place::Entrance),
                              m_cellOf[to]));
        legs.insert(legs.begin() + across, legOf(parentOf(from), m_cellOf[from], m_cellOf[to]));
        return legs;
    }

    void addEdges()
    {
        std::set<std::pair<std::size_t, std::size_t>> joined;
        for (std::size_t i = 0; i < m_outline.edges.size(); ++i) {
            const std::optional<std::size_t> from = m_result.placeOf[m_outline.edges[i].from];
            const std::optional<std::size_t> to = m_result.placeOf[m_outline.edges[i].to];
            if (!from || !to || from == to || !joined.emplace(*from, *to).second)
                continue;
            m_result.edges.push_back({*from, *to, i});
            m_legs.push_back(legsBetween(m_result.items[*from].item, m_result.items[*to].item));
        }
    }

    /// Lays the block's content out, and gives its size.
    Area measure(std::size_t block)
    {
        m_job.throwIfCancelled();
        Level& level = m_levels[block];
        for (const std::size_t child : m_outline.items[block].children) {
            if (!m_levels.contains(child))
                continue;
            const Area content = measure(child);
            const Level& inner = m_levels[child];
            const bool hasExit =
                std::ranges::count(inner.cells, Cell::Place::Exit, &Cell::place) > 0;
            const double width =
                std::max(content.width + (2 * framePadding), sizeOf(m_outline.items[child]).width);
            m_levels[child].origin = {(width - content.width) / 2, blockTitleHeight};
            level.cells[m_cellOf[child]].area = {.width = width,
                                                 .height = content.height + blockTitleHeight
                                                     + (hasExit ? 0 : framePadding)};
        }
        return layOutInRows(level.cells, level.links);
    }

    void position(std::size_t block, Point corner)
    {
        Level& level = m_levels[block];
        level.origin = {level.origin.x + corner.x, level.origin.y + corner.y};
        for (const std::size_t child : m_outline.items[block].children) {
            const std::optional<std::size_t> place = m_result.placeOf[child];
            if (!place)
                continue;
            Area& area = m_result.items[*place].area = level.cells[m_cellOf[child]].area;
            area.x += level.origin.x;
            area.y += level.origin.y;
            if (m_levels.contains(child))
                position(child, {area.x, area.y});
        }
    }

    void route(PlacedEdge& edge, const std::vector<Leg>& legs)
    {
        const Area& from = m_result.items[edge.from].area;
        const Area& to = m_result.items[edge.to].area;
        edge.route = {{from.x + (from.width / 2), from.y + from.height}};
        for (const Leg& leg : legs) {
            const Level& level = m_levels[leg.block];
            const auto pass = [&](double x, double y) {
                edge.route.push_back({level.origin.x + x, level.origin.y + y});
            };
            const Link& link = level.links[leg.link];
            if (const Cell& port = level.cells[link.from]; port.place == Cell::Place::Entrance) {
                pass(port.area.x, -blockTitleHeight);
                pass(port.area.x, port.area.y);
            }
            for (const Point& point : link.route)
                pass(point.x, point.y);
            if (const Cell& port = level.cells[link.to]; port.place == Cell::Place::Exit)
                pass(port.area.x, port.area.y);
        }
        // It arrives on the side that it comes from, so that several arrive apart.
        edge.route.push_back(
            {std::clamp(edge.route.back().x, to.x + (to.width / 5), to.x + (4 * to.width / 5)),
             to.y});
    }

    const Outline& m_outline;
    const Folding& m_folding;
    const Job& m_job;
    std::map<std::size_t, Level> m_levels;
    std::vector<std::size_t> m_cellOf;    ///< For each item on show, in its parent's level.
    std::vector<std::vector<Leg>> m_legs; ///< For each placed edge.
    GraphLayout m_result;
};

} // namespace

GraphLayout layOut(const Outline& outline, const Folding& folding, const Job& job)
{
    return BlockLayout(outline, folding, job).take();
}

} // namespace quantscope
