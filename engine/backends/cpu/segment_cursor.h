#pragma once

#include "engine/quant/grouping.h"

#include <algorithm>

namespace quantscope::cpu {

/// Walks a stretch of elements in pieces that one vector loop can handle: all of a piece lies in
/// one group or, where `spansGroups()`, each element lies in the group after its neighbour's.
class SegmentCursor {
public:
    SegmentCursor(const Grouping& grouping, std::size_t begin, std::size_t count)
        : m_grouping(grouping)
        , m_count(count)
        // A row is a run of `inner` elements or, where that is 1, a run along the axis.
        , m_alongAxis(grouping.inner == 1)
        , m_rowLength(m_alongAxis ? grouping.length : grouping.inner)
        , m_column(begin % m_rowLength)
        , m_position(begin / grouping.inner % grouping.length)
        , m_group(grouping.groupOf(begin))
        , m_inBlock(m_position % grouping.blockSize)
    {
        measure();
    }

    [[nodiscard]] bool atEnd() const { return m_offset == m_count; }
    [[nodiscard]] bool spansGroups() const { return m_grouping.isBlocked() != m_alongAxis; }

    /// From the start of the stretch.
    [[nodiscard]] std::size_t offset() const { return m_offset; }
    [[nodiscard]] std::size_t size() const { return m_size; }

    /// The group of the piece's first element.
    [[nodiscard]] std::size_t group() const { return m_group; }

    void advance()
    {
        m_offset += m_size;
        if (m_alongAxis)
            advanceAlongAxis();
        else
            advanceRow();
        measure();
    }

private:
    void measure()
    {
        m_size = std::min(m_count - m_offset, m_rowLength - m_column);
        if (m_alongAxis && m_grouping.isBlocked())
            m_size = std::min(m_size, m_grouping.blockSize - m_inBlock);
    }

    void advanceAlongAxis()
    {
        m_column = m_column + m_size == m_rowLength ? 0 : m_column + m_size;
        m_inBlock = 0;
        m_group = m_grouping.isBlocked() ? m_group + 1 : 0;
    }

    void advanceRow()
    {
        m_position = m_position + 1 == m_grouping.length ? 0 : m_position + 1;
        if (m_grouping.isBlocked()) {
            m_inBlock =
                m_position == 0 || m_inBlock + 1 == m_grouping.blockSize ? 0 : m_inBlock + 1;
            m_group = m_group - m_column + (m_inBlock == 0 ? m_rowLength : 0);
        } else {
            m_group = m_position;
        }
        m_column = 0;
    }

    Grouping m_grouping;
    std::size_t m_count;
    bool m_alongAxis;
    std::size_t m_rowLength;
    std::size_t m_column;
    std::size_t m_position; ///< Along the axis.
    std::size_t m_group;
    std::size_t m_inBlock;
    std::size_t m_offset = 0;
    std::size_t m_size = 0;
};

} // namespace quantscope::cpu
