#include "engine/calibrate/calibration_bytes.h"

#include "engine/base/byte_lists.h"

#include <algorithm>

namespace quantscope {
namespace {

static_assert(sizeof(ValueSummary::Bin) == 16);

/// Samples, or for an activation: its channel axis, rank, and values that are not finite.
using Numbers = std::vector<std::int64_t>;

void putRanges(std::string& bytes, const GroupRanges& ranges)
{
    putList(bytes, ranges.lower);
    putList(bytes, ranges.upper);
}

GroupRanges takeRanges(std::string_view& bytes)
{
    GroupRanges ranges;
    ranges.lower = takeList<std::vector<float>>(bytes);
    ranges.upper = takeList<std::vector<float>>(bytes);
    requireIntact(ranges.lower.size() == ranges.upper.size());
    return ranges;
}

ValueSummary summaryOf(const std::vector<ValueSummary::Bin>& bins, std::int64_t nonFinite)
{
    ValueSummary summary;
    for (const auto& [lower, upper, count] : bins) {
        requireIntact(std::isfinite(lower) && lower <= upper
                      && bitsOf(lower) >> 16U == bitsOf(upper) >> 16U
                      && count >= (lower == upper ? 1U : 2U));
        if (upper == 0)
            summary.addZeros(count);
        else
            summary.addBin(std::min(bitsOf(lower), bitsOf(upper)),
                           std::max(bitsOf(lower), bitsOf(upper)), count);
    }
    if (nonFinite > 0)
        summary.addBin(bitsOf(INFINITY), bitsOf(INFINITY), nonFinite);
    return summary;
}

ActivationSummary takeSummary(std::string_view& bytes)
{
    const auto numbers = takeList<Numbers>(bytes);
    requireIntact(numbers.size() == 3);
    ValueSummary values = summaryOf(takeList<std::vector<ValueSummary::Bin>>(bytes), numbers[2]);
    GroupRanges channels = takeRanges(bytes);
    channels.hasNonFinite = numbers[2] > 0;
    const GroupRanges feeds = takeRanges(bytes);
    const auto rows = takeList<std::vector<float>>(bytes);
    requireIntact(rows.size() == feeds.size() * channels.size()
                  && rows.empty() == (channels.size() == 0));
    requireIntact(rows.empty()
                  || (numbers[1] < 64 && numbers[0] >= -numbers[1] && numbers[0] < numbers[1]));
    return {numbers[0],
            static_cast<std::size_t>(numbers[1]),
            std::move(values),
            std::move(channels),
            rows,
            feeds};
}

} // namespace

std::string encodeCalibration(const Calibration& calibration)
{
    std::string bytes;
    putList(bytes, Numbers{static_cast<std::int64_t>(calibration.samples)});
    for (const auto& [name, summary] : calibration.activations) {
        putList(bytes, name);
        putList(bytes,
                Numbers{summary.channelAxis(), static_cast<std::int64_t>(summary.rank()),
                        static_cast<std::int64_t>(summary.values().nonFiniteCount())});
        putList(bytes, summary.values().bins());
        const bool hasRows = summary.hasChannels();
        putRanges(bytes, hasRows ? summary.channelRanges() : GroupRanges());
        putRanges(bytes, hasRows ? summary.sampledFeedRanges() : GroupRanges());
        const Tensor rows = hasRows ? summary.sampledRows() : Tensor::from<float>({0}, {});
        putList(bytes, rows.values<float>());
    }
    return bytes;
}

Calibration decodeCalibration(std::string_view bytes)
{
    const auto samples = takeList<Numbers>(bytes);
    requireIntact(samples.size() == 1);
    Calibration calibration{static_cast<std::size_t>(samples.front()), {}};
    while (!bytes.empty()) {
        auto name = takeList<std::string>(bytes);
        calibration.activations.emplace(std::move(name), takeSummary(bytes));
    }
    return calibration;
}

} // namespace quantscope
