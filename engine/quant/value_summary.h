#pragma once

#include "engine/quant/arithmetic.h"

#include <array>
#include <span>
#include <vector>

namespace quantscope {

/// The distribution of any number of floats, in at most 1 MB and typically 100 kB.
///
/// A value's bin is the top 16 bits of its representation, so bins are never more than 1/128 of
/// their value wide however far the outliers reach, and merging needs no rebinning. Each bin keeps
/// its least and greatest value too: counts alone miss a mass that sits on one value, such as
/// ReLU6's 6. The result does not depend on the order of additions or merges.
class ValueSummary {
public:
    struct Bin {
        float lower = 0;
        float upper = 0;
        std::uint64_t count = 0;

        bool operator==(const Bin&) const = default;
    };

    /// `count` values that one value stands in for.
    struct Point {
        float value = 0;
        std::uint64_t count = 0;
    };

    void add(std::span<const float> values);
    void addZeros(std::uint64_t count) { m_zeros += count; }
    void merge(const ValueSummary& other);

    /// Adds `count` values that are not zero and share their top 16 bits, by the representations of
    /// the one nearest to zero and the one farthest from it.
    void addBin(std::uint32_t nearest, std::uint32_t farthest, std::uint64_t count);

    /// The finite values, ascending. Exact zeros have a bin of their own.
    [[nodiscard]] std::vector<Bin> bins() const;

    /// The same for the absolute values.
    [[nodiscard]] std::vector<Bin> magnitudeBins() const;

    /// A few points per bin, each bin's two ends among them, to measure errors on.
    [[nodiscard]] std::vector<Point> points() const;

    /// Exact, over the finite values; [0, 0] if there are none.
    [[nodiscard]] Range range() const;
    [[nodiscard]] std::uint64_t finiteCount() const;
    [[nodiscard]] std::uint64_t zeroCount() const { return m_zeros; }
    [[nodiscard]] std::uint64_t nonFiniteCount() const;

private:
    /// `least` and `greatest` are the low 16 bits of the values' representations.
    struct Cell {
        std::uint64_t count = 0;
        std::uint16_t least = 0xffff;
        std::uint16_t greatest = 0;
    };
    /// One sign and exponent. Empty until a value falls in it.
    using Page = std::vector<Cell>;
    static constexpr std::size_t cellsPerPage = 128;
    static constexpr std::size_t pagesPerSign = 256;

    static void mergePage(Page& into, const Page& from);
    static void appendBins(const Page& page, std::size_t exponent, std::vector<Bin>& bins);

    std::array<Page, 2 * pagesPerSign> m_pages;
    std::uint64_t m_zeros = 0;
};

} // namespace quantscope
