#pragma once

#include "engine/metrics/agreement.h"
#include "engine/metrics/figures.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

/// With fewer values, a column may hardly vary by chance. Many columns together need half as many.
constexpr double fewestInColumn = 8;

/// A longer axis is more likely to hold positions than different things.
constexpr std::int64_t mostColumns = 4096;

/// Where other checks judge the values, these only catch what they are blind to. At 10 dB the error
/// is a third of the variation.
constexpr Limits limitsOfLostVariation{.good = 10, .fair = 5};

/// A value that rests at a bound, as an unlikely class's probability does, hardly varies. An error
/// that stays below this share of the range is harmless there.
constexpr double harmlessAtRest = 0.05;

/// Some of the float model's values that belong together, and the quantized model's errors on them.
struct ColumnSums {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double noise = 0;
    double worstError = 0;
    double least = HUGE_VAL;
    double greatest = -HUGE_VAL;

    void add(double value, double error)
    {
        merge({1, value, value * value, error * error, std::abs(error), value, value});
    }

    void merge(const ColumnSums& other)
    {
        count += other.count;
        sum += other.sum;
        squares += other.squares;
        noise += other.noise;
        worstError = std::max(worstError, other.worstError);
        least = std::min(least, other.least);
        greatest = std::max(greatest, other.greatest);
    }

    /// Returns the sum of the squared deviations from the mean. A column that varies by no more
    /// than the rounding of float32 is a constant, and is judged against its size.
    [[nodiscard]] double variation() const
    {
        const double deviations = squares - (sum * sum / count);
        return isConstant() ? squares : std::max(deviations, 1e-12 * squares);
    }

    [[nodiscard]] bool isConstant() const { return greatest - least <= 1e-6 * std::abs(greatest); }
    [[nodiscard]] double decibels() const
    {
        return noise == 0 ? HUGE_VAL : Sqnr::from(variation(), noise).rank();
    }
};

/// Returns the SQNR against their variation of all the columns that vary.
[[nodiscard]] inline double decibelsOfVariation(const std::vector<ColumnSums>& columns)
{
    double variation = 0;
    double noise = 0;
    for (const ColumnSums& column : columns) {
        variation += column.isConstant() ? 0 : column.variation();
        noise += column.isConstant() ? 0 : column.noise;
    }
    return noise > 0 ? Sqnr::from(variation, noise).rank() : HUGE_VAL;
}

} // namespace quantscope
