#include "engine/metrics/answers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace quantscope {

Interval confidenceInterval(std::size_t hits, std::size_t count, double z)
{
    const auto n = static_cast<double>(count);
    const auto k = static_cast<double>(hits);
    const double middle = k + (z * z / 2);
    const double half = z * std::sqrt((k * (n - k) / n) + (z * z / 4));
    const auto percent = [&](double bound) {
        return std::clamp(100 * bound / (n + (z * z)), 0.0, 100.0);
    };
    return {percent(middle - half), percent(middle + half)};
}

void Answers::merge(const Answers& other)
{
    count += other.count;
    same += other.same;
    floatRight += other.floatRight;
    broken += other.broken;
    mended += other.mended;
}

double Answers::percent(std::size_t part) const
{
    return 100 * static_cast<double>(part) / static_cast<double>(count);
}

double Answers::pValue() const
{
    const auto changed = static_cast<double>(broken + mended);
    // The binomial terms are kept as logarithms, since 2^-changed soon underflows.
    double logTerm = -changed * std::numbers::ln2;
    double tail = 0;
    for (std::size_t i = 0; i <= std::min(broken, mended); ++i) {
        tail += std::exp(logTerm);
        logTerm += std::log((changed - static_cast<double>(i)) / static_cast<double>(i + 1));
    }
    return std::min(2 * tail, 1.0);
}

} // namespace quantscope
