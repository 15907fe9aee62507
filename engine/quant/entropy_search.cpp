#include "engine/quant/entropy_search.h"

#include <algorithm>
#include <limits>
#include <numbers>

namespace quantscope {
namespace {

constexpr std::size_t maxBins = 2048;
constexpr std::size_t minValuesPerLevel = 8;

/// Only clipping a large share of the values costs this much, and a lower cap clips more.
constexpr double hopelessNats = 0.1;

/// Lowers each bin that towers over its neighbours to their level.
///
/// Such a spike is one value repeated, like a layer's response to a blank background. Quantizing
/// moves it but cannot blur it, yet the divergence would charge for smearing it over a code's
/// width, and would give up most of the range to avoid that.
std::vector<double> withoutSpikes(const std::vector<double>& counts)
{
    constexpr std::ptrdiff_t reach = 4;
    std::vector<double> result = counts;
    // Four standard deviations of a count leave chance alone.
    std::vector<double> ceilings(counts.size());
    std::ranges::transform(counts, ceilings.begin(),
                           [](double count) { return count + (4 * std::sqrt(count + 1)); });
    for (std::ptrdiff_t i = 0; i < std::ssize(counts); ++i) {
        const std::ptrdiff_t first = std::max<std::ptrdiff_t>(i - reach, 0);
        const std::ptrdiff_t end = std::min(i + reach + 1, std::ssize(counts));
        const std::ptrdiff_t half = (end - first) / 2;
        if (std::count_if(&ceilings[first], ceilings.data() + end,
                          [&](double ceiling) { return ceiling < counts[i]; })
            <= half)
            continue;
        std::vector<double> window(counts.begin() + first, counts.begin() + end);
        std::ranges::nth_element(window, window.begin() + half);
        result[i] = std::max(window[half], 1.0);
    }
    return result;
}

/// Of a whole number; most are small, and a search takes tens of thousands.
double logOfCount(double count)
{
    static const std::vector<double> table = [] {
        std::vector<double> logs(4096);
        for (std::size_t i = 1; i < logs.size(); ++i)
            logs[i] = std::log(static_cast<double>(i));
        return logs;
    }();
    return count < 4096 ? table[static_cast<int>(count)] : std::log(count);
}

double xLogX(double count)
{
    return count * logOfCount(count);
}

/// Running sums over the bins, which make one candidate cost a step per code and not per bin.
class Divergence {
public:
    Divergence(const std::vector<double>& counts, std::size_t levels)
        : m_smooth(withoutSpikes(counts))
        , m_levels(levels)
        , m_sums(counts.size() + 1)
    {
        for (std::size_t i = 0; i < counts.size(); ++i) {
            const Sums& before = m_sums[i];
            m_sums[i + 1] = {before.all + counts[i], before.mass + m_smooth[i],
                             before.used + (m_smooth[i] > 0 ? 1 : 0),
                             before.entropy + xLogX(m_smooth[i])};
        }
    }

    /// The divergence when the first `kept` bins are kept.
    [[nodiscard]] double at(std::size_t kept) const
    {
        const double tail = m_sums.back().all - m_sums[kept].all;
        const double last = m_smooth[kept - 1];
        double sum = m_sums[kept].entropy - xLogX(last) + xLogX(last + tail);
        // Level n ends at bin n * kept / m_levels.
        const std::size_t width = kept / m_levels;
        const std::size_t excess = kept % m_levels;
        const Sums* from = m_sums.data();
        std::size_t carried = 0;
        double logDensity = 0;
        for (std::size_t level = 0; level < m_levels; ++level) {
            carried += excess;
            const bool isWider = carried >= m_levels;
            carried -= isWider ? m_levels : 0;
            const Sums* to = from + width + (isWider ? 1 : 0);
            const double mass = to->mass - from->mass;
            const double used = to->used - from->used;
            // Where Q has nothing, half a count keeps the logarithm finite.
            logDensity = used > 0 ? logOfCount(mass) - logOfCount(used) : -std::numbers::ln2;
            // Sampling noise alone adds half a nat per free bin, and would favour a small cap.
            sum -= (mass * logDensity) + (std::max(used - 1, 0.0) / 2);
            from = to;
        }
        sum -= tail * logDensity;
        const double inside = std::max(m_sums[kept].mass, 0.5);
        return (sum / (inside + tail)) + std::log(inside / (inside + tail));
    }

    /// The share of all values that lie beyond the first `kept` bins.
    [[nodiscard]] double clippedShare(std::size_t kept) const
    {
        return 1 - (m_sums[kept].all / m_sums.back().all);
    }

private:
    struct Sums {
        double all = 0; ///< Spikes included: clipping them does count.
        double mass = 0;
        double used = 0;
        double entropy = 0;
    };

    std::vector<double> m_smooth;
    std::size_t m_levels;
    std::vector<Sums> m_sums;
};

} // namespace

EntropySearch::EntropySearch(Range full, ScaleRule rule, std::uint64_t nonZeroCount)
    : m_full(full.withZero())
{
    const double amax = m_full.amax();
    // The steps of an 8-bit float follow the magnitude, and a cap makes them no finer.
    if (amax < 1e-30 || rule.grid.mantissaBits > 1)
        return;
    const double share = rule.symmetric ? 0.5 : amax / (double{m_full.upper} - m_full.lower);
    m_levels = std::lround(share * (1.0 + rule.codes.highest - rule.codes.lowest));
    if (nonZeroCount < minValuesPerLevel * m_levels || m_levels >= maxBins)
        return;
    m_counts.resize(std::min<std::uint64_t>(nonZeroCount / 4, maxBins));
    m_binsPerUnit = static_cast<double>(m_counts.size()) / amax;
}

std::size_t EntropySearch::binOf(double magnitude) const
{
    return std::min(static_cast<std::size_t>(magnitude * m_binsPerUnit), m_counts.size() - 1);
}

void EntropySearch::add(std::span<const float> values)
{
    if (m_counts.empty())
        return;
    for (const float value : values)
        m_counts[binOf(std::abs(value))] += value == 0 ? 0 : 1;
}

void EntropySearch::addSpread(double lower, double upper, double count)
{
    if (m_counts.empty() || upper == 0)
        return;
    const std::size_t first = binOf(lower);
    const std::size_t last = binOf(upper);
    double given = 0;
    for (std::size_t bin = first; bin < last; ++bin) {
        const double edge = static_cast<double>(bin + 1) / m_binsPerUnit;
        const double below = std::round(count * (edge - lower) / (upper - lower));
        m_counts[bin] += below - given;
        given = below;
    }
    m_counts[last] += count - given;
}

Range EntropySearch::bestRange() const
{
    if (m_counts.empty())
        return m_full;
    const Divergence divergence(m_counts, m_levels);
    std::size_t best = m_counts.size();
    double least = std::numeric_limits<double>::infinity();
    // Lowers the cap from `from` to `to`, by `percent` a step.
    const auto walk = [&](std::size_t from, std::size_t to, std::size_t percent) {
        // Where nearly everything is clipped, P and Q collapse into one bin and agree perfectly.
        for (std::size_t kept = from; kept >= to && divergence.clippedShare(kept) < 0.5;
             kept -= std::clamp<std::size_t>(kept * percent / 100, 1, kept)) {
            const double candidate = divergence.at(kept);
            if (candidate > least + hopelessNats)
                break;
            if (candidate < least) {
                least = candidate;
                best = kept;
            }
        }
    };
    walk(m_counts.size(), m_levels, 4);
    walk(std::min(best * 103 / 100, m_counts.size()), std::max(best * 97 / 100, m_levels), 1);
    if (best == m_counts.size())
        return m_full;
    const auto cap = static_cast<float>(static_cast<double>(best) / m_binsPerUnit);
    return {std::max(m_full.lower, -cap), std::min(m_full.upper, cap)};
}

} // namespace quantscope
