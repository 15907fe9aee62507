// Ranges, error sums, histograms and the cost of a candidate range.
// Highway includes this once per instruction set, hence the guard that toggles.
#if defined(QUANTSCOPE_CPU_STATISTICS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QUANTSCOPE_CPU_STATISTICS_INL_H
#undef QUANTSCOPE_CPU_STATISTICS_INL_H
#else
#define QUANTSCOPE_CPU_STATISTICS_INL_H
#endif

#include "engine/backends/cpu/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace quantscope::cpu::HWY_NAMESPACE {

/// In double: squares of floats overflow and underflow float.
HWY_INLINE hn::Vec<decltype(dd)> plusSquares(hn::Vec<decltype(dd)> sum, Floats values)
{
    const auto low = hn::PromoteLowerTo(dd, values);
    const auto high = hn::PromoteUpperTo(dd, values);
    return hn::Add(sum, hn::MulAdd(low, low, hn::Mul(high, high)));
}

inline void extendRanges(Tile tile, const Grouping& grouping, std::size_t firstGroup,
                         GroupRanges& ranges)
{
    auto allFinite = hn::SetMask(df, true);
    const auto extend = [&](Floats values, Floats& lower, Floats& upper) HWY_ATTR {
        const auto finite = hn::Lt(hn::Abs(values), hn::Set(df, infinity));
        allFinite = hn::And(allFinite, finite);
        lower = hn::MaskedMinOr(lower, finite, lower, values);
        upper = hn::MaskedMaxOr(upper, finite, upper, values);
    };
    float* const allLower = ranges.lower.data();
    float* const allUpper = ranges.upper.data();
    for (SegmentCursor at(grouping, tile.begin, tile.count); !at.atEnd(); at.advance()) {
        const float* values = tile.values + at.offset();
        float* lowers = allLower + (at.group() - firstGroup);
        float* uppers = allUpper + (at.group() - firstGroup);
        if (at.spansGroups()) {
            forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
                prefetch(tile, at.offset() + i, 1);
                Floats lower = load(df, lowers + i, lanes);
                Floats upper = load(df, uppers + i, lanes);
                extend(load(df, values + i, lanes), lower, upper);
                store(lower, df, lowers + i, lanes);
                store(upper, df, uppers + i, lanes);
            });
        } else {
            Extremes quick{hn::Set(df, *lowers), hn::Set(df, *uppers), hn::Zero(df)};
            std::size_t done =
                forQuads(values, at.size(),
                         [&](std::size_t i, Floats a, Floats b, Floats c, Floats d) HWY_ATTR {
                             prefetch(tile, at.offset() + i, quadLanes());
                             quick.add(a, b, c, d);
                         });
            done = quick.holds() ? done : 0;
            Floats lower = done > 0 ? quick.least : hn::Set(df, *lowers);
            Floats upper = done > 0 ? quick.greatest : hn::Set(df, *uppers);
            forVectors(df, at.size() - done, [&](std::size_t i, auto lanes) HWY_ATTR {
                extend(load(df, values + done + i, lanes, *values), lower, upper);
            });
            *lowers = hn::ReduceMin(df, lower);
            *uppers = hn::ReduceMax(df, upper);
        }
    }
    ranges.hasNonFinite = ranges.hasNonFinite || !hn::AllTrue(df, allFinite);
}

inline void roundTrip(Tile tile, const QuantParams& params, float* restored, float* errors,
                      ErrorStats& totals)
{
    withCodec(params.codec(), [&](const auto codec) HWY_ATTR {
        Floats greatest = hn::Zero(df);
        auto clippingNoise = hn::Zero(dd);
        std::size_t clippedCount = 0;
        forVectorsWithParams(
            params, tile.begin, tile.count,
            [&](std::size_t i, auto lanes, const LaneParams& group) HWY_ATTR {
                prefetch(tile, i, 1);
                const Floats values = load(df, tile.values + i, lanes);
                const Floats wanted = codec.unclamped(values, group);
                const Floats back = codec.restore(wanted, group);
                const Floats error = hn::IfThenElseZero(filled(lanes), hn::Sub(back, values));
                store(back, df, restored + i, lanes);
                store(error, df, errors + i, lanes);
                greatest = hn::Max(greatest, hn::Abs(error));
                if (const Mask clipped = hn::And(codec.clips(wanted), filled(lanes));
                    HWY_UNLIKELY(!hn::AllFalse(df, clipped))) {
                    clippedCount += hn::CountTrue(df, clipped);
                    clippingNoise = plusSquares(clippingNoise, hn::IfThenElseZero(clipped, error));
                }
            });
        totals.clippedCount += clippedCount;
        totals.clippingNoise += hn::ReduceSum(dd, clippingNoise);
        totals.maxAbsError = std::max<double>(totals.maxAbsError, hn::ReduceMax(df, greatest));
    });
}

HWY_INLINE void addSquaresByLane(const float* values, std::size_t count, double* sums)
{
    const hn::Rebind<float, decltype(dd)> half;
    forVectors(dd, count, [&](std::size_t i, auto lanes) HWY_ATTR {
        const auto wide = hn::PromoteTo(dd, load(half, values + i, lanes));
        store(hn::MulAdd(wide, wide, load(dd, sums + i, lanes)), dd, sums + i, lanes);
    });
}

/// Of at most a tile. Each float sum has few terms, so it errs by less than
/// `Backend::sumTolerance`; where the squares leave the range of a float, they are added as doubles
/// instead.
HWY_INLINE double sumOfSquares(const float* values, std::size_t count)
{
    std::array<Floats, 4> sums{hn::Zero(df), hn::Zero(df), hn::Zero(df), hn::Zero(df)};
    std::size_t done = forQuads(
        values, count, [&](std::size_t /*i*/, Floats a, Floats b, Floats c, Floats d) HWY_ATTR {
            sums = {hn::MulAdd(a, a, sums[0]), hn::MulAdd(b, b, sums[1]), hn::MulAdd(c, c, sums[2]),
                    hn::MulAdd(d, d, sums[3])};
        });
    float quick = hn::ReduceSum(df, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
    if (quick < 1e-28F || !std::isfinite(quick)) {
        quick = 0;
        done = 0;
    }
    auto rest = hn::Zero(dd);
    forVectors(df, count - done, [&](std::size_t i, auto lanes) HWY_ATTR {
        rest = plusSquares(rest, load(df, values + done + i, lanes));
    });
    return quick + hn::ReduceSum(dd, rest);
}

inline void addSquares(Tile tile, const float* errors, const Grouping& channels,
                       std::size_t firstChannel, double* signal, double* noise)
{
    for (SegmentCursor at(channels, tile.begin, tile.count); !at.atEnd(); at.advance()) {
        const std::size_t channel = at.group() - firstChannel;
        if (at.spansGroups()) {
            addSquaresByLane(tile.values + at.offset(), at.size(), signal + channel);
            addSquaresByLane(errors + at.offset(), at.size(), noise + channel);
            continue;
        }
        signal[channel] += sumOfSquares(tile.values + at.offset(), at.size());
        noise[channel] += sumOfSquares(errors + at.offset(), at.size());
    }
}

inline void addToBins(const float* values, std::size_t count, Binning binning,
                      std::uint32_t* counts)
{
    const Floats lower = hn::Set(df, binning.lower);
    const Floats binsPerUnit = hn::Set(df, binning.binsPerUnit);
    const Floats last = hn::Set(df, static_cast<float>(binning.bins - 1));
    HWY_ALIGN std::array<std::int32_t, tileSize> bins;
    // Counting trails the vectors closely, so that the two kinds of work overlap.
    constexpr std::size_t lag = 64;
    constexpr std::size_t width = hn::MaxLanes(df);
    std::size_t counted = 0;
    forVectors(df, count, [&](std::size_t i, auto lanes) HWY_ATTR {
        const Floats position = hn::Mul(hn::Sub(load(df, values + i, lanes), lower), binsPerUnit);
        store(hn::ConvertInRangeTo(di, clamp(position, hn::Zero(df), last)), di, bins.data() + i,
              lanes);
        if (i < lag)
            return;
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < width; ++lane)
            ++counts[static_cast<std::uint32_t>(bins[counted + lane])];
        counted += width;
    });
    for (; counted < count; ++counted)
        ++counts[static_cast<std::uint32_t>(bins[counted])];
}

inline std::uint64_t searchCost(std::span<const float> values, Affine affine, const ScaleRule& rule,
                                float unitsPerValue)
{
    const hn::Repartition<std::uint64_t, FloatTag> d64;
    const LaneParams group = broadcast(GroupParams::of(affine), false);
    auto sum = hn::Zero(d64);
    withCodec(Codec::of(rule), [&](const auto codec) HWY_ATTR {
        // Idle lanes hold zero, which costs nothing.
        forVectors(df, values.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
            const Floats x = load(df, values.data() + i, lanes);
            const Floats back = codec.restore(codec.unclamped(x, group), group);
            const Floats error = hn::Mul(hn::Abs(hn::Sub(back, x)), hn::Set(df, unitsPerValue));
            const auto units = hn::BitCast(du, hn::NearestInt(error));
            sum = hn::Add(sum, hn::Add(hn::MulEven(units, units), hn::MulOdd(units, units)));
        });
    });
    return hn::ReduceSum(d64, sum);
}

inline std::size_t copyNonZero(const float* values, std::size_t count, float* out)
{
    std::size_t copied = 0;
    // A whole-vector store stays inside the tile, since `copied` never passes `i`.
    forVectors(df, count, [&](std::size_t i, auto lanes) HWY_ATTR {
        const Floats vector = load(df, values + i, lanes);
        const auto keep = hn::Not(hn::Eq(vector, hn::Zero(df)));
        hn::StoreU(hn::Compress(vector, keep), df, out + copied);
        copied += hn::CountTrue(df, keep);
    });
    return copied;
}

} // namespace quantscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
