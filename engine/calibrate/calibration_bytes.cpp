#include "engine/calibrate/calibration_bytes.h"

#include <algorithm>
#include <bit>

namespace quantscope {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(ValueSummary::Bin) == 16);

/// Samples, or for an activation: its channel axis, rank, and values that are not finite.
using Numbers = std::vector<std::int64_t>;

template <typename Items>
void put(std::string& bytes, const Items& items)
{
    const std::uint64_t count = items.size();
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    bytes.append(reinterpret_cast<const char*>(items.data()), count * sizeof(*items.data()));
}

void require(bool holds)
{
    if (!holds)
        throw badInput("its calibration is damaged.");
}

template <typename Items>
Items take(std::string_view& bytes)
{
    constexpr std::size_t width = sizeof(typename Items::value_type);
    std::uint64_t count = 0;
    require(bytes.copy(reinterpret_cast<char*>(&count), sizeof count) == sizeof count);
    bytes.remove_prefix(sizeof count);
    require(count <= bytes.size() / width);
    Items items;
    items.resize(count);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), count * width));
    return items;
}

void putRanges(std::string& bytes, const GroupRanges& ranges)
{
    put(bytes, ranges.lower);
    put(bytes, ranges.upper);
}

GroupRanges takeRanges(std::string_view& bytes)
{
    GroupRanges ranges;
    ranges.lower = take<std::vector<float>>(bytes);
    ranges.upper = take<std::vector<float>>(bytes);
    require(ranges.lower.size() == ranges.upper.size());
    return ranges;
}

ValueSummary summaryOf(const std::vector<ValueSummary::Bin>& bins, std::int64_t nonFinite)
{
    ValueSummary summary;
    for (const auto& [lower, upper, count] : bins) {
        require(std::isfinite(lower) && lower <= upper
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
    const auto numbers = take<Numbers>(bytes);
    require(numbers.size() == 3);
    ValueSummary values = summaryOf(take<std::vector<ValueSummary::Bin>>(bytes), numbers[2]);
    GroupRanges channels = takeRanges(bytes);
    channels.hasNonFinite = numbers[2] > 0;
    const GroupRanges feeds = takeRanges(bytes);
    const auto rows = take<std::vector<float>>(bytes);
    require(rows.size() == feeds.size() * channels.size()
            && rows.empty() == (channels.size() == 0));
    require(rows.empty()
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
    put(bytes, Numbers{static_cast<std::int64_t>(calibration.samples)});
    for (const auto& [name, summary] : calibration.activations) {
        put(bytes, name);
        put(bytes,
            Numbers{summary.channelAxis(), static_cast<std::int64_t>(summary.rank()),
                    static_cast<std::int64_t>(summary.values().nonFiniteCount())});
        put(bytes, summary.values().bins());
        const bool hasRows = summary.hasChannels();
        putRanges(bytes, hasRows ? summary.channelRanges() : GroupRanges());
        putRanges(bytes, hasRows ? summary.sampledFeedRanges() : GroupRanges());
        const Tensor rows = hasRows ? summary.sampledRows() : Tensor::from<float>({0}, {});
        put(bytes, rows.values<float>());
    }
    return bytes;
}

Calibration decodeCalibration(std::string_view bytes)
{
    const auto samples = take<Numbers>(bytes);
    require(samples.size() == 1);
    Calibration calibration{static_cast<std::size_t>(samples.front()), {}};
    while (!bytes.empty()) {
        auto name = take<std::string>(bytes);
        calibration.activations.emplace(std::move(name), takeSummary(bytes));
    }
    return calibration;
}

} // namespace quantscope
