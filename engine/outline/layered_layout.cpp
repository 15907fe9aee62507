#include "engine/outline/layered_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace quantscope {
namespace {

constexpr double rowGap = 30;
constexpr double cellGap = 22;
constexpr double laneWidth = 6;
constexpr int sweeps = 5;

/// `order` has every cell before its readers.
void lowerToReaders(std::vector<std::size_t> order,
                    const std::vector<std::vector<std::size_t>>& readers,
                    std::vector<std::size_t>& rows)
{
    std::ranges::reverse(order);
    for (const std::size_t cell : order) {
        if (readers[cell].empty())
            continue;
        const std::size_t first =
            rows[std::ranges::min(readers[cell], {}, [&](auto r) { return rows[r]; })];
        rows[cell] = std::max(rows[cell], first - 1);
    }
}

/// The longest path from the top. Cells that follow from no entrance and from no earlier source,
/// such as a mask or a cache, move down to their first reader.
std::vector<std::size_t> rowsOf(const std::vector<Cell>& cells, const std::vector<Link>& links)
{
    std::vector<std::vector<std::size_t>> readers(cells.size());
    std::vector<std::size_t> awaited(cells.size());
    for (const Link& link : links) {
        readers[link.from].push_back(link.to);
        ++awaited[link.to];
    }
    std::set<std::pair<bool, std::size_t>> queue; // Those that still wait come last.
    std::vector<std::size_t> rows(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
        queue.emplace(awaited[i] > 0, i);
        rows[i] = cells[i].place == Cell::Place::Entrance ? 0 : 1;
    }
    std::vector<bool> isDone(cells.size());
    std::vector<std::size_t> order;
    std::vector<bool> isOnMainWay(cells.size());
    std::size_t last = 1;
    while (!queue.empty()) {
        const std::size_t cell = queue.extract(queue.begin()).value().second;
        isDone[cell] = true;
        if (order.empty() || cells[cell].place != Cell::Place::Inside)
            isOnMainWay[cell] = true;
        order.push_back(cell);
        last = std::max(last, cells[cell].place == Cell::Place::Exit ? 0 : rows[cell]);
        for (const std::size_t reader : readers[cell]) {
            if (isDone[reader])
                continue;
            rows[reader] = std::max(rows[reader], rows[cell] + 1);
            isOnMainWay[reader] = isOnMainWay[reader] || isOnMainWay[cell];
            if (--awaited[reader] == 0) {
                queue.erase({true, reader});
                queue.emplace(false, reader);
            }
        }
    }
    for (std::size_t i = 0; i < cells.size(); ++i)
        rows[i] = cells[i].place == Cell::Place::Exit ? last + 1 : rows[i];
    std::erase_if(order, [&](std::size_t cell) { return isOnMainWay[cell]; });
    lowerToReaders(order, readers, rows);
    return rows;
}

/// The cells, and after them a lane in each row that a cell's links pass.
class Grid {
public:
    Grid(const std::vector<Cell>& cells, const std::vector<Link>& links)
        : m_lanes(cells.size())
    {
        const std::vector<std::size_t> rows = rowsOf(cells, links);
        m_rows.resize(std::ranges::max(rows) + 1);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const bool isBox = cells[i].place == Cell::Place::Inside;
            m_lanes[i] = {add(rows[i], isBox ? cells[i].area.width : laneWidth, isBox)};
        }
        for (const Link& link : links) {
            if (rows[link.to] <= rows[link.from])
                continue;
            std::vector<std::size_t>& lanes = m_lanes[link.from];
            while (lanes.size() < rows[link.to] - rows[link.from]) {
                const std::size_t lane = add(rows[link.from] + lanes.size(), laneWidth, false);
                join(lanes.back(), lane);
                lanes.push_back(lane);
            }
            join(lanes[rows[link.to] - rows[link.from] - 1], link.to);
        }
    }

    void arrange()
    {
        for (int sweep = 0; sweep < 2 * sweeps; ++sweep) {
            const bool goesDown = sweep % sweeps % 2 == 0;
            for (std::size_t i = 0; i < m_rows.size(); ++i) {
                std::vector<std::size_t>& row = m_rows[goesDown ? i : m_rows.size() - 1 - i];
                for (const std::size_t slot : row)
                    m_slots[slot].x = wishOf(m_slots[slot], goesDown);
                // The order is settled first, and then only the positions.
                if (sweep < sweeps)
                    std::ranges::stable_sort(row, {}, [this](auto s) { return m_slots[s].x; });
                spread(row);
            }
        }
    }

    Area writeTo(std::vector<Cell>& cells, std::vector<Link>& links) const
    {
        std::vector<double> heights(m_rows.size());
        for (std::size_t i = 0; i < cells.size(); ++i)
            heights[m_slots[i].row] = std::max(heights[m_slots[i].row], cells[i].area.height);
        std::vector<double> tops(m_rows.size());
        for (std::size_t row = 1; row < tops.size(); ++row)
            tops[row] = tops[row - 1] + heights[row - 1] + (m_rows[row - 1].empty() ? 0 : rowGap);
        double left = HUGE_VAL;
        double right = -HUGE_VAL;
        for (const Slot& slot : m_slots) {
            left = std::min(left, slot.x - (slot.width / 2));
            right = std::max(right, slot.x + (slot.width / 2));
        }
        for (std::size_t i = 0; i < cells.size(); ++i) {
            cells[i].area.x = m_slots[i].x - left - (cells[i].area.width / 2);
            cells[i].area.y = tops[m_slots[i].row];
        }
        for (Link& link : links) {
            const std::size_t first = m_slots[link.from].row;
            // It leaves a low cell straight down, past the taller ones of its row.
            for (std::size_t row = first; row < m_slots[link.to].row; ++row) {
                const double x = m_slots[m_lanes[link.from][row - first]].x - left;
                if (link.route.size() > 1 && link.route.back().x == x)
                    link.route.pop_back();
                else if (row > first)
                    link.route.push_back({x, tops[row]});
                if (row > first || heights[row] > cells[link.from].area.height)
                    link.route.push_back({x, tops[row] + heights[row]});
            }
        }
        return {0, 0, right - left, tops.back() + heights.back()};
    }

private:
    struct Slot {
        std::size_t row = 0;
        double width = 0;
        bool isBox = false;
        double x = 0; ///< Of its middle.
        std::vector<std::size_t> above;
        std::vector<std::size_t> below;
    };

    std::size_t add(std::size_t row, double width, bool isBox)
    {
        m_rows[row].push_back(m_slots.size());
        m_slots.push_back({row, width, isBox});
        return m_slots.size() - 1;
    }

    void join(std::size_t upper, std::size_t lower)
    {
        m_slots[upper].below.push_back(lower);
        m_slots[lower].above.push_back(upper);
    }

    /// In line with its neighbours of the same kind, so that chains and lanes both stay straight.
    [[nodiscard]] double wishOf(const Slot& slot, bool looksUp) const
    {
        const std::vector<std::size_t>& neighbours = looksUp ? slot.above : slot.below;
        const bool hasAlike = std::ranges::any_of(
            neighbours, [&](std::size_t other) { return m_slots[other].isBox == slot.isBox; });
        double least = HUGE_VAL;
        double greatest = -HUGE_VAL;
        for (const std::size_t other : neighbours) {
            if (!hasAlike || m_slots[other].isBox == slot.isBox) {
                least = std::min(least, m_slots[other].x);
                greatest = std::max(greatest, m_slots[other].x);
            }
        }
        return neighbours.empty() ? slot.x : (least + greatest) / 2;
    }

    /// Moves the slots apart, in their order, by the least weighted squares: the pooling of
    /// adjacent violators. Lanes give way to boxes.
    void spread(const std::vector<std::size_t>& row)
    {
        struct Pool {
            double sum;
            double weight;
            std::size_t end;
        };
        std::vector<double> offsets(row.size());
        std::vector<Pool> pools;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const Slot& slot = m_slots[row[i]];
            if (i > 0) {
                const Slot& before = m_slots[row[i - 1]];
                offsets[i] = offsets[i - 1] + ((before.width + slot.width) / 2)
                    + (before.isBox || slot.isBox ? cellGap : laneWidth);
            }
            const double weight = slot.isBox ? 1 : 1e-6;
            Pool pool{weight * (slot.x - offsets[i]), weight, i + 1};
            for (;
                 !pools.empty() && pools.back().sum / pools.back().weight > pool.sum / pool.weight;
                 pools.pop_back())
                pool = {pool.sum + pools.back().sum, pool.weight + pools.back().weight, i + 1};
            pools.push_back(pool);
        }
        for (std::size_t i = 0; const Pool& pool : pools) {
            for (; i < pool.end; ++i)
                m_slots[row[i]].x = std::round((pool.sum / pool.weight) + offsets[i]);
        }
    }

    std::vector<Slot> m_slots;
    std::vector<std::vector<std::size_t>> m_rows;
    /// For each cell: its own slot, and then its lane in each row below.
    std::vector<std::vector<std::size_t>> m_lanes;
};

} // namespace

Area layOutInRows(std::vector<Cell>& cells, std::vector<Link>& links)
{
    if (cells.empty())
        return {};
    Grid grid(cells, links);
    grid.arrange();
    return grid.writeTo(cells, links);
}

} // namespace quantscope
