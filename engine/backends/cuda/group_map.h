#pragma once

#include "engine/backends/cuda/device_tools.h"

namespace quantscope::cuda {

/// Divides by multiplying: a GPU has no instruction to divide 64-bit integers.
class Divider {
public:
    explicit Divider(std::size_t divisor)
        : m_divisor(divisor)
        , m_reciprocal(~Count{0} / divisor)
    {
    }

    [[nodiscard]] __device__ std::size_t divisor() const { return m_divisor; }

    /// For a dividend under 2^63, where the product is at most one short.
    [[nodiscard]] __device__ std::size_t quotient(std::size_t dividend) const
    {
        const std::size_t estimate = __umul64hi(dividend, m_reciprocal);
        return estimate + (dividend - (estimate * m_divisor) >= m_divisor ? 1 : 0);
    }

private:
    std::size_t m_divisor;
    Count m_reciprocal;
};

using PackGroups = std::array<std::size_t, packSize>;

/// `Grouping::groupOf()` for kernels, counted from a first group.
class GroupMap {
public:
    GroupMap(const Grouping& grouping, std::size_t firstGroup)
        : m_inner(grouping.inner)
        , m_length(grouping.length)
        , m_blockSize(grouping.blockSize)
        , m_blocks(grouping.isBlocked() ? grouping.blocks : 0)
        , m_firstGroup(firstGroup)
        , m_pattern(patternOf(grouping))
    {
    }

    /// The groups of a pack's elements. Lanes past the `filled` ones get groups that are safe to
    /// look up.
    [[nodiscard]] __device__ PackGroups groupsOf(std::size_t element, unsigned filled) const
    {
        const std::size_t first = groupOf(element);
        if (m_pattern == Pattern::Same)
            return {first, first, first, first};
        if (m_pattern == Pattern::Consecutive)
            return {first, first + 1, first + 2, first + 3};
        const auto at = [&](unsigned lane) {
            return lane < filled ? groupOf(element + lane) : first;
        };
        return {first, at(1), at(2), at(3)};
    }

private:
    /// What holds for the groups of every pack.
    enum class Pattern { Same, Consecutive, Irregular };

    static Pattern patternOf(const Grouping& grouping)
    {
        const auto isWhole = [](std::size_t count) { return count % packSize == 0; };
        if (grouping.groupCount() == 1)
            return Pattern::Same;
        if (isWhole(grouping.inner))
            return grouping.isBlocked() ? Pattern::Consecutive : Pattern::Same;
        if (grouping.inner > 1 || !isWhole(grouping.length))
            return Pattern::Irregular;
        if (!grouping.isBlocked())
            return Pattern::Consecutive;
        return isWhole(grouping.blockSize) ? Pattern::Same : Pattern::Irregular;
    }

    [[nodiscard]] __device__ std::size_t groupOf(std::size_t element) const
    {
        const std::size_t row = m_inner.quotient(element);
        const std::size_t outer = m_length.quotient(row);
        const std::size_t position = row - (outer * m_length.divisor());
        if (m_blocks == 0)
            return position - m_firstGroup;
        const std::size_t block = (outer * m_blocks) + m_blockSize.quotient(position);
        return (block * m_inner.divisor()) + (element - (row * m_inner.divisor())) - m_firstGroup;
    }

    Divider m_inner;
    Divider m_length;
    Divider m_blockSize;
    std::size_t m_blocks; ///< 0 where the groups are not blocks.
    std::size_t m_firstGroup;
    Pattern m_pattern;
};

using PackParams = std::array<GroupParams, packSize>;

/// A ParamsView for kernels.
struct ParamsMap {
    GroupMap groups;
    ParamsView view;

    explicit ParamsMap(const ParamsView& params)
        : groups(params.grouping, params.firstGroup)
        , view(params)
    {
    }

    [[nodiscard]] __device__ PackParams paramsOf(std::size_t element, unsigned filled) const
    {
        const auto load = [this](std::size_t group) {
            return GroupParams{view.scales[group], view.zeroPoints[group],
                               view.multipliers != nullptr ? view.multipliers[group] : 1,
                               view.floatZeroPoints != nullptr ? view.floatZeroPoints[group] : 0};
        };
        const PackGroups at = groups.groupsOf(element, filled);
        const GroupParams first = load(at[0]);
        const auto next = [&](std::size_t group) { return group == at[0] ? first : load(group); };
        return {first, next(at[1]), next(at[2]), next(at[3])};
    }
};

} // namespace quantscope::cuda
