#include "engine/quant/error_stats.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace quantscope {

Sqnr Sqnr::from(double signal, double noise)
{
    if (!std::isfinite(signal) || !std::isfinite(noise))
        return {Status::NonFinite};
    if (noise == 0)
        return {Status::Exact};
    if (signal == 0)
        return {Status::NoSignal};
    return {Status::Finite, 10 * std::log10(signal / noise)};
}

double Sqnr::rank() const
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (status == Status::Finite)
        return db;
    return status == Status::Exact ? infinity : -infinity;
}

std::string_view Sqnr::statusName() const
{
    constexpr std::array names{"ok", "exact", "no_signal", "nonfinite", "unmatched"};
    return names.at(static_cast<std::size_t>(status));
}

std::string toString(const Sqnr& sqnr)
{
    constexpr std::array words{"", "exact", "no signal", "not finite", "shapes differ"};
    if (sqnr.status == Sqnr::Status::Finite)
        return formatFixed(sqnr.db, 1) + " dB";
    return words.at(static_cast<std::size_t>(sqnr.status));
}

void ErrorStats::add(double value, double error, bool clipped, std::uint64_t weight)
{
    const auto times = static_cast<double>(weight);
    count += weight;
    signal += times * value * value;
    noise += times * error * error;
    maxAbsError = std::max(maxAbsError, std::abs(error));
    if (clipped) {
        clippedCount += weight;
        clippingNoise += times * error * error;
    }
}

void ErrorStats::merge(const ErrorStats& other)
{
    count += other.count;
    clippedCount += other.clippedCount;
    signal += other.signal;
    noise += other.noise;
    clippingNoise += other.clippingNoise;
    maxAbsError = std::max(maxAbsError, other.maxAbsError);
}

double ErrorStats::mse() const
{
    return count == 0 ? 0 : noise / static_cast<double>(count);
}

double ErrorStats::clippedFraction() const
{
    return count == 0 ? 0 : static_cast<double>(clippedCount) / static_cast<double>(count);
}

} // namespace quantscope
