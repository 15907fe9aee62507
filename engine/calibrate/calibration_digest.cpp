#include "engine/calibrate/calibration_digest.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Among fewer, a value can be put down to its sample. A value that occurs so often, such as
/// ReLU6's 6, belongs to no sample in particular.
constexpr std::uint64_t smallestCrowd = 8;

/// A bin holds the values that share all but these bits.
constexpr std::uint32_t bitsWithinBin = 0xffff;

void addBlurred(const ValueSummary::Bin& bin, Range whole, ValueSummary& summary)
{
    if (bin.upper == 0) {
        summary.addZeros(bin.count);
        return;
    }
    const auto inRange = [&](std::uint32_t lowBits) {
        const auto value = std::bit_cast<float>((bitsOf(bin.lower) & ~bitsWithinBin) | lowBits);
        return bitsOf(std::clamp(value, whole.lower, whole.upper));
    };
    const bool isEnd = bin.lower == whole.lower || bin.upper == whole.upper;
    if (bin.lower == bin.upper && (bin.count >= smallestCrowd || isEnd))
        summary.addBin(bitsOf(bin.lower), bitsOf(bin.lower), bin.count);
    else if (bin.lower == bin.upper)
        summary.addBin(inRange(bitsWithinBin / 2), inRange(bitsWithinBin / 2), bin.count);
    else
        summary.addBin(inRange(0), inRange(bitsWithinBin), bin.count);
}

ActivationSummary digestOf(const ActivationSummary& summary)
{
    const ValueSummary& values = summary.values();
    const Range whole = values.range();
    ValueSummary blurred;
    for (const ValueSummary::Bin& bin : values.bins())
        addBlurred(bin, whole, blurred);
    if (values.nonFiniteCount() > 0)
        blurred.addBin(bitsOf(INFINITY), bitsOf(INFINITY), values.nonFiniteCount());
    return {summary.channelAxis(), summary.rank(), std::move(blurred), {}, {}, {}};
}

} // namespace

std::optional<Calibration> digestOf(const Calibration& calibration)
{
    if (calibration.isDigest)
        return calibration;
    if (calibration.samples < smallestCrowd)
        return std::nullopt;
    Calibration digest{.samples = calibration.samples, .isDigest = true};
    for (const auto& [name, summary] : calibration.activations)
        digest.activations.emplace(name, digestOf(summary));
    return digest;
}

} // namespace quantscope
