#include "engine/quant/range_methods.h"

#include "engine/quant/entropy_search.h"
#include "engine/quant/mse_search.h"

#include <algorithm>
#include <cfloat>

namespace quantscope {
namespace {

using Bins = std::vector<ValueSummary::Bin>;

/// The value that lies `fraction` of the way down from the largest `key(value)`.
template <typename Key>
float valueFromTop(std::span<const float> values, double fraction, const Key& key)
{
    const double rank = fraction * static_cast<double>(values.size() - 1);
    const auto index = static_cast<std::size_t>(rank);
    const std::size_t next = std::min(index + 1, values.size() - 1);

    std::vector<float> top;
    if (next < values.size() / 64) {
        // A short tail fits a small heap that most values never enter.
        top.resize(next + 1);
        std::ranges::partial_sort_copy(values, top, std::greater(), key, key);
    } else {
        top.assign(values.begin(), values.end());
        const auto at = top.begin() + static_cast<std::ptrdiff_t>(next);
        std::ranges::nth_element(top, at, std::greater(), key);
        if (next > index)
            top[index] = *std::ranges::min_element(top.begin(), at, std::less(), key);
    }
    return static_cast<float>(std::lerp(double{key(top[index])}, double{key(top[next])},
                                        rank - static_cast<double>(index)));
}

/// The value with `rank` others below it. Exact at the ends of a bin, evenly spaced between.
double valueAtRank(const Bins& bins, std::uint64_t rank)
{
    for (const ValueSummary::Bin& bin : bins) {
        if (rank == 0)
            return bin.lower;
        if (rank < bin.count) {
            return std::lerp(bin.lower, bin.upper,
                             static_cast<double>(rank) / static_cast<double>(bin.count - 1));
        }
        rank -= bin.count;
    }
    return bins.back().upper;
}

float quantile(const Bins& bins, std::uint64_t count, double fraction)
{
    const double rank = fraction * static_cast<double>(count - 1);
    const auto below = static_cast<std::uint64_t>(rank);
    return static_cast<float>(std::lerp(valueAtRank(bins, below), valueAtRank(bins, below + 1),
                                        rank - static_cast<double>(below)));
}

Range summaryPercentile(const ValueSummary& summary, double percentile, bool symmetric)
{
    const std::uint64_t count = summary.finiteCount();
    if (symmetric) {
        const float amax = quantile(summary.magnitudeBins(), count, percentile / 100);
        return {-amax, amax};
    }
    const Bins bins = summary.bins();
    const double tail = (100 - percentile) / 200;
    return {quantile(bins, count, tail), quantile(bins, count, 1 - tail)};
}

Range summaryMse(const ValueSummary& summary, ScaleRule rule)
{
    const std::vector<ValueSummary::Point> points = summary.points();
    return searchMseRange(summary.range(), rule, [&](Affine affine) {
        double cost = 0;
        for (const auto& [value, count] : points) {
            const double error = Codec::of(rule).roundTrip(value, GroupParams::of(affine)) - value;
            cost += static_cast<double>(count) * error * error;
        }
        return cost;
    });
}

Range summaryEntropy(const ValueSummary& summary, ScaleRule rule)
{
    EntropySearch search(summary.range(), rule, summary.finiteCount() - summary.zeroCount());
    for (const ValueSummary::Bin& bin : summary.magnitudeBins())
        search.addSpread(bin.lower, bin.upper, static_cast<double>(bin.count));
    return search.bestRange();
}

/// In a sparse tensor a percentile can fall on zero, which would leave no range to scale by.
bool isEmpty(Range range)
{
    return range.withZero().amax() == 0;
}

} // namespace

Range percentileRange(std::span<const float> values, double percentile, bool symmetric)
{
    if (values.empty())
        return {};
    const double cut = (100 - percentile) / 100;
    Range range;
    if (symmetric) {
        range.upper = valueFromTop(values, cut, [](float value) { return std::abs(value); });
        range.lower = -range.upper;
    } else {
        range.lower = -valueFromTop(values, cut / 2, [](float value) { return -value; });
        range.upper = valueFromTop(values, cut / 2, [](float value) { return value; });
    }
    return isEmpty(range) ? Range{std::ranges::min(values), std::ranges::max(values)} : range;
}

Range entropyRange(std::span<const float> values, Range full, ScaleRule rule)
{
    EntropySearch search(full, rule, values.size() - std::ranges::count(values, 0.0F));
    search.add(values);
    return search.bestRange();
}

Range withHeadroom(Range range, double percent)
{
    const auto widen = [percent](double end) {
        return static_cast<float>(
            std::clamp<double>(end * (1 + (percent / 100)), -FLT_MAX, FLT_MAX));
    };
    return {widen(range.withZero().lower), widen(range.withZero().upper)};
}

Range chooseRange(const ValueSummary& summary, const Scheme& scheme, ScaleRule rule)
{
    if (scheme.method == RangeMethod::Fixed)
        return scheme.fixedRange;
    const Range full = summary.range();
    if (scheme.method == RangeMethod::Clip)
        return full.within(scheme.fixedRange);
    if (isEmpty(full) || scheme.method == RangeMethod::MinMax)
        return full;
    if (scheme.method == RangeMethod::Headroom)
        return withHeadroom(full, scheme.headroom);
    if (scheme.method == RangeMethod::Mse)
        return summaryMse(summary, rule);
    if (scheme.method == RangeMethod::Entropy)
        return summaryEntropy(summary, rule);
    const Range range = summaryPercentile(summary, scheme.percentile, rule.symmetric);
    return isEmpty(range) ? full : range;
}

} // namespace quantscope
