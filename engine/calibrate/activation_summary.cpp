#include "engine/calibrate/activation_summary.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t sampledValues = 32768;
constexpr std::size_t minSampledRows = 16;
constexpr std::size_t maxSampledRows = 2048;

/// The SplitMix64 finalizer, a bijection: no two positions tie.
std::uint64_t scrambled(std::uint64_t key)
{
    key += 0x9e3779b97f4a7c15U;
    key = (key ^ (key >> 30U)) * 0xbf58476d1ce4e5b9U;
    key = (key ^ (key >> 27U)) * 0x94d049bb133111ebU;
    return key ^ (key >> 31U);
}

} // namespace

ActivationSummary::ActivationSummary(std::int64_t channelAxis, std::size_t rank,
                                     ValueSummary values, GroupRanges channels,
                                     std::span<const float> rows, const GroupRanges& feedRanges)
    : m_values(std::move(values))
    , m_channelAxis(channelAxis)
    , m_rank(rank)
    , m_channels(std::move(channels))
{
    for (std::size_t i = 0; i < feedRanges.size(); ++i) {
        const std::span<const float> row = rows.subspan(i * m_channels.size(), m_channels.size());
        m_rows[i] = {{row.begin(), row.end()}, feedRanges[i]};
    }
}

void ActivationSummary::add(const Backend& backend, const Tensor& tensor, std::size_t feed)
{
    if (tensor.size() == 0)
        return;
    backend.summarize(tensor, m_values);

    const auto rank = static_cast<std::int64_t>(tensor.rank());
    m_channelsHold = m_channelsHold && m_channelAxis < rank && m_channelAxis >= -rank;
    if (!m_channelsHold)
        return;
    const Grouping channels = Grouping::perChannel(tensor.shape(), m_channelAxis);
    if (m_channels.size() == 0) {
        m_channels = GroupRanges(channels.length);
        m_rank = tensor.rank();
    }
    m_channelsHold = m_channels.size() == channels.length && m_rank == tensor.rank();
    if (m_channelsHold) {
        const GroupRanges ranges = backend.ranges(tensor, channels);
        m_channels.merge(ranges);
        sampleRows(tensor, channels, feed, ranges.overall());
    }
}

void ActivationSummary::sampleRows(const Tensor& tensor, const Grouping& channels, std::size_t feed,
                                   Range feedRange)
{
    const std::size_t capacity =
        std::clamp(sampledValues / channels.length, minSampledRows, maxSampledRows);
    for (std::size_t row = 0; row < channels.outer * channels.inner; ++row) {
        const std::uint64_t priority = scrambled((std::uint64_t{feed} << 36U) + row);
        if (m_rows.size() == capacity) {
            if (priority > m_rows.rbegin()->first)
                continue;
            m_rows.erase(std::prev(m_rows.end()));
        }
        const std::size_t first =
            (row / channels.inner * channels.length * channels.inner) + (row % channels.inner);
        m_rows[priority].feedRange = feedRange;
        std::vector<float>& values = m_rows[priority].values;
        values.resize(channels.length);
        for (std::size_t channel = 0; channel < values.size(); ++channel)
            values[channel] = floatAt(tensor, first + (channel * channels.inner));
    }
}

GroupRanges ActivationSummary::sampledFeedRanges() const
{
    GroupRanges ranges(m_rows.size());
    std::size_t next = 0;
    for (const auto& [priority, row] : m_rows)
        ranges.set(next++, row.feedRange);
    return ranges;
}

Tensor ActivationSummary::sampledRows() const
{
    std::vector<float> all;
    for (const auto& [priority, row] : m_rows)
        all.insert(all.end(), row.values.begin(), row.values.end());
    return Tensor::from({std::ssize(m_rows), static_cast<std::int64_t>(m_channels.size())}, all);
}

} // namespace quantscope
