#include "engine/quant/entropy_search.h"

#include <algorithm>
#include <limits>

namespace quantscope {
namespace {

constexpr std::size_t maxBins = 2048;
constexpr std::size_t minValuesPerLevel = 8;

/// Lowers each bin that towers over its neighbours to their level.
///
/// Such a spike is one value repeated, like a layer's response to a blank background. Quantizing
/// moves it but cannot blur it, yet the divergence would charge for smearing it over a code's
/// width, and would give up most of the range to avoid that.
std::vector<double> withoutSpikes(const std::vector<double>& counts)
{
    constexpr std::ptrdiff_t reach = 4;
    std::vector<double> result = counts;
    std::vector<double> window;
    for (std::ptrdiff_t i = 0; i < std::ssize(counts); ++i) {
        window.assign(counts.begin() + std::max<std::ptrdiff_t>(i - reach, 0),
                      counts.begin() + std::min(i + reach + 1, std::ssize(counts)));
        const auto middle = window.begin() + (std::ssize(window) / 2);
        std::ranges::nth_element(window, middle);
        // Four standard deviations of a count leave chance alone.
        if (counts[i] > *middle + (4 * std::sqrt(*middle + 1)))
            result[i] = std::max(*middle, 1.0);
    }
    return result;
}

double xLogX(double x)
{
    return x > 0 ? x * std::log(x) : 0;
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
        for (std::size_t level = 0; level < m_levels; ++level) {
            const Sums& from = m_sums[level * kept / m_levels];
            const Sums& to = m_sums[(level + 1) * kept / m_levels];
            const double mass = to.mass - from.mass;
            const double used = to.used - from.used;
            // Q has nothing where the tail lands; half a count keeps the logarithm finite.
            const double density = used > 0 ? mass / used : 0.5;
            sum -= (mass + (level + 1 == m_levels ? tail : 0)) * std::log(density);
            // Sampling noise alone adds half a nat per free bin, and would favour a small cap.
            sum -= std::max(used - 1, 0.0) / 2;
        }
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
    if (amax < 1e-30)
        return;
    const double share = rule.symmetric ? 0.5 : amax / (double{m_full.upper} - m_full.lower);
    m_levels = std::lround(share * (rule.codes.highest - rule.codes.lowest + 1));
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
    // Where nearly everything is clipped, P and Q collapse into one bin and agree perfectly.
    for (std::size_t kept = best; kept >= m_levels && divergence.clippedShare(kept) < 0.5;
         kept -= std::max<std::size_t>(kept / 100, 1)) {
        if (const double candidate = divergence.at(kept); candidate < least) {
            least = candidate;
            best = kept;
        }
    }
    if (best == m_counts.size())
        return m_full;
    const auto cap = static_cast<float>(static_cast<double>(best) / m_binsPerUnit);
    return {std::max(m_full.lower, -cap), std::min(m_full.upper, cap)};
}

} // namespace quantscope
