#pragma once

#include "engine/backends/backend.h"

#include <map>

namespace quantscope {

/// What calibration keeps of one activation. Its size does not grow with the number of samples,
/// and its content does not depend on the order in which feeds are added.
class ActivationSummary {
public:
    /// `channelAxis` may count from the end.
    explicit ActivationSummary(std::int64_t channelAxis = -1)
        : m_channelAxis(channelAxis)
    {
    }

    /// From what the accessors gave. It is complete, and takes no further feeds.
    ActivationSummary(std::int64_t channelAxis, std::size_t rank, ValueSummary values,
                      GroupRanges channels, std::span<const float> rows,
                      const GroupRanges& feedRanges);

    /// Adds the value that the activation had in feed number `feed`.
    void add(const Backend& backend, const Tensor& tensor, std::size_t feed);

    [[nodiscard]] const ValueSummary& values() const { return m_values; }
    [[nodiscard]] std::int64_t channelAxis() const { return m_channelAxis; }
    [[nodiscard]] std::size_t rank() const { return m_rank; }

    /// False where there is no channel axis, or its length changed from feed to feed.
    [[nodiscard]] bool hasChannels() const { return m_channelsHold && m_channels.size() > 0; }

    /// Exact. Only with `hasChannels()`.
    [[nodiscard]] const GroupRanges& channelRanges() const { return m_channels; }

    /// A seeded, uniform sample of positions, as [rows, channels]. Only with `hasChannels()`.
    [[nodiscard]] Tensor sampledRows() const;

    /// For each of those rows, the range of the whole value that it was part of.
    [[nodiscard]] GroupRanges sampledFeedRanges() const;

private:
    struct Row {
        std::vector<float> values;
        Range feedRange;
    };

    void sampleRows(const Tensor& tensor, const Grouping& channels, std::size_t feed,
                    Range feedRange);

    ValueSummary m_values;
    std::int64_t m_channelAxis;
    std::size_t m_rank = 0;
    GroupRanges m_channels;
    bool m_channelsHold = true;
    /// The rows whose hashed positions are the least so far.
    std::map<std::uint64_t, Row> m_rows;
};

} // namespace quantscope
