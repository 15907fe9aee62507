#include "engine/quant/value_summary.h"

#include <algorithm>
#include <bit>

namespace quantscope {
namespace {

/// Infinities and NaNs have this exponent, so they sort themselves into pages of their own.
constexpr std::size_t nonFiniteExponent = 255;
constexpr std::uint64_t innerPointsPerBin = 6;

} // namespace

void ValueSummary::add(std::span<const float> values)
{
    for (const float value : values) {
        if (value == 0) {
            ++m_zeros;
            continue;
        }
        const auto bits = std::bit_cast<std::uint32_t>(value);
        Page& page = m_pages[bits >> 23U];
        if (page.empty()) [[unlikely]]
            page.resize(cellsPerPage);
        Cell& cell = page[(bits >> 16U) % cellsPerPage];
        const auto low = static_cast<std::uint16_t>(bits);
        ++cell.count;
        cell.least = std::min(cell.least, low);
        cell.greatest = std::max(cell.greatest, low);
    }
}

void ValueSummary::addBin(std::uint32_t nearest, std::uint32_t farthest, std::uint64_t count)
{
    Page& page = m_pages[nearest >> 23U];
    page.resize(cellsPerPage);
    Cell& cell = page[(nearest >> 16U) % cellsPerPage];
    cell.count += count;
    cell.least = std::min(cell.least, static_cast<std::uint16_t>(nearest));
    cell.greatest = std::max(cell.greatest, static_cast<std::uint16_t>(farthest));
}

void ValueSummary::mergePage(Page& into, const Page& from)
{
    into.resize(std::max(into.size(), from.size()));
    for (std::size_t i = 0; i < from.size(); ++i) {
        into[i].count += from[i].count;
        into[i].least = std::min(into[i].least, from[i].least);
        into[i].greatest = std::max(into[i].greatest, from[i].greatest);
    }
}

void ValueSummary::merge(const ValueSummary& other)
{
    for (std::size_t i = 0; i < m_pages.size(); ++i)
        mergePage(m_pages[i], other.m_pages[i]);
    m_zeros += other.m_zeros;
}

void ValueSummary::appendBins(const Page& page, std::size_t exponent, std::vector<Bin>& bins)
{
    for (std::size_t i = 0; i < page.size(); ++i) {
        const auto high = static_cast<std::uint32_t>(((exponent * cellsPerPage) + i) << 16U);
        if (page[i].count > 0) {
            bins.push_back({std::bit_cast<float>(high | page[i].least),
                            std::bit_cast<float>(high | page[i].greatest), page[i].count});
        }
    }
}

std::vector<ValueSummary::Bin> ValueSummary::bins() const
{
    std::vector<Bin> result;
    for (std::size_t exponent = 0; exponent < nonFiniteExponent; ++exponent)
        appendBins(m_pages[pagesPerSign + exponent], exponent, result);
    std::ranges::reverse(result);
    for (Bin& bin : result)
        bin = {-bin.upper, -bin.lower, bin.count};
    if (m_zeros > 0)
        result.push_back({0, 0, m_zeros});
    for (std::size_t exponent = 0; exponent < nonFiniteExponent; ++exponent)
        appendBins(m_pages[exponent], exponent, result);
    return result;
}

std::vector<ValueSummary::Bin> ValueSummary::magnitudeBins() const
{
    std::vector<Bin> result;
    if (m_zeros > 0)
        result.push_back({0, 0, m_zeros});
    for (std::size_t exponent = 0; exponent < nonFiniteExponent; ++exponent) {
        Page both = m_pages[exponent];
        mergePage(both, m_pages[pagesPerSign + exponent]);
        appendBins(both, exponent, result);
    }
    return result;
}

std::vector<ValueSummary::Point> ValueSummary::points() const
{
    std::vector<Point> result;
    double phase = 0.5;
    for (const Bin& bin : bins()) {
        if (bin.lower == bin.upper) {
            result.push_back({bin.lower, bin.count});
            continue;
        }
        // The two ends are real values; the rest are taken as evenly spread. The phase moves by
        // the golden ratio so that the points never line up with a grid of codes.
        const std::uint64_t rest = bin.count - 2;
        const std::uint64_t inner = std::min(rest, innerPointsPerBin);
        phase = std::fmod(phase + 0.6180339887498949, 1.0);
        result.push_back({bin.lower, 1});
        for (std::uint64_t i = 0; i < inner; ++i) {
            const double position = (static_cast<double>(i) + phase) / static_cast<double>(inner);
            result.push_back({static_cast<float>(std::lerp(bin.lower, bin.upper, position)),
                              (rest * (i + 1) / inner) - (rest * i / inner)});
        }
        result.push_back({bin.upper, 1});
    }
    return result;
}

Range ValueSummary::range() const
{
    const std::vector<Bin> all = bins();
    return all.empty() ? Range{} : Range{all.front().lower, all.back().upper};
}

std::uint64_t ValueSummary::finiteCount() const
{
    std::uint64_t count = 0;
    for (const Bin& bin : bins())
        count += bin.count;
    return count;
}

std::uint64_t ValueSummary::nonFiniteCount() const
{
    std::uint64_t count = 0;
    for (const std::size_t page : {nonFiniteExponent, pagesPerSign + nonFiniteExponent}) {
        for (const Cell& cell : m_pages[page])
            count += cell.count;
    }
    return count;
}

} // namespace quantscope
