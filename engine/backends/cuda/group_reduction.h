#pragma once

#include "engine/backends/cuda/group_map.h"

#include <numeric>

namespace quantscope::cuda {

/// Shares a chunk out among threads for a reduction by group.
///
/// The chunk is seen as rows, in bands of 16. A thread walks down one pack's column of one band: a
/// strand. Neighbouring threads read neighbouring packs, and the rows are so wide that a strand
/// stays in the same groups for as long as possible, so that it seldom needs an atomic.
class Strands {
public:
    Strands(const Grouping& grouping, std::size_t firstGroup, std::size_t elements)
        : m_groups(grouping, firstGroup)
        , m_width(widthFor(grouping))
        , m_perBand(divideRoundingUp(std::min(m_width, elements), packSize))
        , m_count(divideRoundingUp(elements, m_width * rowsPerBand)
                  * divideRoundingUp(std::min(m_width, elements), packSize))
    {
    }

    [[nodiscard]] std::size_t count() const { return m_count; }

    /// Calls `add(sums, values, element, filled)` for each of this thread's packs, with a Sum for
    /// each lane, and flushes those to `totals`. Every thread of the grid must call it.
    ///
    /// A Sum starts empty, and has `merge(other)`, `acrossWarp()` and `flush(Total&)`.
    template <DType Type, typename Sum, typename Total, typename Add>
    __device__ void reduce(const Chunk& chunk, Total* totals, const Add& add) const
    {
        // Whole warps go round together, since they end each strand with shuffles.
        const unsigned lane = threadIdx.x % lanesPerWarp;
        for (std::size_t strand = threadInGrid(); strand - lane < m_count;
             strand += threadsInGrid()) {
            const std::size_t band = m_perBand.quotient(strand);
            std::size_t offset = (band * rowsPerBand * m_width)
                + ((strand - (band * m_perBand.divisor())) * packSize);
            PackGroups groups{none, none, none, none};
            std::array<Sum, packSize> sums{};
            for (unsigned row = 0; row < rowsPerBand && strand < m_count && offset < chunk.count;
                 ++row, offset += m_width) {
                const Pack values = loadPack<Type>(chunk.values, offset / packSize);
                const unsigned filled = filledLanes(chunk, offset);
                const PackGroups next = m_groups.groupsOf(chunk.begin + offset, filled);
                if (next[0] != groups[0] || next[1] != groups[1] || next[2] != groups[2]
                    || next[3] != groups[3]) {
                    flush(groups, sums, totals);
                    groups = next;
                    sums = {};
                }
                add(sums, values, chunk.begin + offset, filled);
            }
            finish(groups, sums, totals);
        }
    }

private:
    static constexpr unsigned rowsPerBand = 16;
    static constexpr std::size_t none = ~std::size_t{0};

    static std::size_t widthFor(const Grouping& grouping)
    {
        // Groups that are long runs suit a warp that walks straight on. Interleaved ones come round
        // again after a period.
        constexpr std::size_t warpWidth = lanesPerWarp * packSize;
        std::size_t period = grouping.inner;
        if (!grouping.isBlocked())
            period = grouping.outer == 1 || grouping.inner >= 4 * warpWidth
                ? 1
                : grouping.length * grouping.inner;
        const std::size_t width = std::lcm(period, packSize);
        return width * divideRoundingUp(warpWidth, width);
    }

    template <typename Sum, typename Total>
    __device__ static void flush(const PackGroups& groups, std::array<Sum, packSize>& sums,
                                 Total* totals)
    {
        if (groups[0] == none)
            return;
#pragma unroll
        for (unsigned i = packSize - 1; i > 0; --i) {
            if (groups[i] == groups[i - 1])
                sums[i - 1].merge(sums[i]);
            else
                sums[i].flush(totals[groups[i]]);
        }
        sums[0].flush(totals[groups[0]]);
    }

    /// Where the whole warp has ended in one group, one atomic does for all of it.
    template <typename Sum, typename Total>
    __device__ static void finish(const PackGroups& groups, std::array<Sum, packSize>& sums,
                                  Total* totals)
    {
        const std::size_t common = __shfl_sync(wholeWarp, Count{groups[0]}, 0);
        const bool agrees = groups[0] == none
            || (groups[0] == common && groups[1] == common && groups[2] == common
                && groups[3] == common);
        if (__all_sync(wholeWarp, agrees ? 1 : 0) == 0) {
            flush(groups, sums, totals);
            return;
        }
#pragma unroll
        for (unsigned i = 1; i < packSize; ++i)
            sums[0].merge(sums[i]);
        const Sum all = sums[0].acrossWarp();
        if (threadIdx.x % lanesPerWarp == 0 && common != none)
            all.flush(totals[common]);
    }

    GroupMap m_groups;
    std::size_t m_width; ///< Of a row, in elements.
    Divider m_perBand;
    std::size_t m_count;
};

} // namespace quantscope::cuda
