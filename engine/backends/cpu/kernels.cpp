// Highway includes this file once per instruction set.
#include "engine/backends/cpu/kernels.h"

#include "engine/backends/cpu/segment_cursor.h"

#include <array>
#include <map>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/kernels.cpp"
#include <hwy/foreach_target.h> // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag df;
constexpr hn::RebindToSigned<FloatTag> di;
constexpr hn::RebindToUnsigned<FloatTag> du;
constexpr hn::Rebind<std::uint8_t, FloatTag> d8;
constexpr hn::Repartition<double, FloatTag> dd;
constexpr float infinity = std::numeric_limits<float>::infinity();

/// The lanes of a vector that hold elements: all of them, or the first `count`.
struct Whole {};
struct Part {
    std::size_t count;
};

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const hn::TFromD<D>* from, Whole /*lanes*/,
                           hn::TFromD<D> /*filler*/ = 0)
{
    return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const hn::TFromD<D>* from, Part lanes, hn::TFromD<D> filler = 0)
{
    return hn::LoadNOr(hn::Set(d, filler), d, from, lanes.count);
}

template <class D>
HWY_INLINE void store(hn::Vec<D> vector, D d, hn::TFromD<D>* to, Whole /*lanes*/)
{
    hn::StoreU(vector, d, to);
}

template <class D>
HWY_INLINE void store(hn::Vec<D> vector, D d, hn::TFromD<D>* to, Part lanes)
{
    hn::StoreN(vector, d, to, lanes.count);
}

/// Calls `body(index, lanes)` for each vector of `count` elements.
template <class D, class Body>
HWY_INLINE void forVectors(D d, std::size_t count, const Body& body)
{
    const std::size_t lanes = hn::Lanes(d);
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes)
        body(i, Whole{});
    if (i < count)
        body(i, Part{count - i});
}

/// Calls `body(index, lanes, scale, zeroPoint)` for each vector. Idle lanes are harmless.
template <class Body>
HWY_INLINE void forVectorsWithParams(const QuantParams& params, std::size_t begin,
                                     std::size_t count, const Body& body)
{
    const float* const allScales = params.scales.data();
    const std::int32_t* const allZeroPoints = params.zeroPoints.data();
    for (SegmentCursor at(params.grouping, begin, count); !at.atEnd(); at.advance()) {
        const float* scales = allScales + at.group();
        const std::int32_t* zeroPoints = allZeroPoints + at.group();
        const std::size_t offset = at.offset();
        if (at.spansGroups()) {
            forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
                body(offset + i, lanes, load(df, scales + i, lanes, 1),
                     hn::ConvertTo(df, load(di, zeroPoints + i, lanes, *zeroPoints)));
            });
        } else {
            const Floats scale = hn::Set(df, *scales);
            const Floats zeroPoint = hn::Set(df, static_cast<float>(*zeroPoints));
            forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
                body(offset + i, lanes, scale, zeroPoint);
            });
        }
    }
}

HWY_INLINE Floats unclampedCodes(Floats values, Floats scale, Floats zeroPoint)
{
    return hn::Add(hn::Round(hn::Div(values, scale)), zeroPoint);
}

/// NaN becomes `lowest`.
HWY_INLINE Floats clamp(Floats values, Floats lowest, Floats highest)
{
#if HWY_ARCH_X86 // There Max returns its second operand for NaN.
    return hn::Min(hn::Max(values, lowest), highest);
#else
    return hn::Min(hn::IfThenElse(hn::Gt(values, lowest), values, lowest), highest);
#endif
}

HWY_INLINE Floats asFloats(std::int32_t code)
{
    return hn::Set(df, static_cast<float>(code));
}

/// In double: squares of floats overflow and underflow float.
HWY_INLINE hn::Vec<decltype(dd)> plusSquares(hn::Vec<decltype(dd)> sum, Floats values)
{
    const auto low = hn::PromoteLowerTo(dd, values);
    const auto high = hn::PromoteUpperTo(dd, values);
    return hn::Add(sum, hn::MulAdd(low, low, hn::Mul(high, high)));
}

void widen(const std::uint16_t* bits, std::size_t count, DType type, float* out)
{
    const auto widenAs = [&](auto half) HWY_ATTR {
        const hn::Rebind<std::uint16_t, FloatTag> d16;
        const hn::Rebind<decltype(half), FloatTag> dh;
        forVectors(df, count, [&](std::size_t i, auto lanes) HWY_ATTR {
            const auto narrow = load(d16, bits + i, lanes);
            const Floats wide = hn::PromoteTo(df, hn::BitCast(dh, narrow));
            // Highway's float16 emulation, on targets without F16C, takes infinity for a number.
            const auto special = hn::Gt(
                hn::Abs(wide),
                hn::Set(df, std::is_same_v<decltype(half), hwy::float16_t> ? 65504 : infinity));
            store(hn::IfThenElse(special, hn::Or(wide, hn::Set(df, infinity)), wide), df, out + i,
                  lanes);
        });
    };
    if (type == DType::Float16)
        widenAs(hwy::float16_t{});
    else
        widenAs(hwy::bfloat16_t{});
}

void extendRanges(Tile tile, const Grouping& grouping, std::size_t firstGroup, GroupRanges& ranges)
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
                Floats lower = load(df, lowers + i, lanes);
                Floats upper = load(df, uppers + i, lanes);
                extend(load(df, values + i, lanes), lower, upper);
                store(lower, df, lowers + i, lanes);
                store(upper, df, uppers + i, lanes);
            });
        } else {
            Floats lower = hn::Set(df, *lowers);
            Floats upper = hn::Set(df, *uppers);
            forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
                extend(load(df, values + i, lanes, *values), lower, upper);
            });
            *lowers = hn::ReduceMin(df, lower);
            *uppers = hn::ReduceMax(df, upper);
        }
    }
    ranges.hasNonFinite = ranges.hasNonFinite || !hn::AllTrue(df, allFinite);
}

void encode(Tile tile, const QuantParams& params, std::uint8_t* out)
{
    const Floats lowest = asFloats(params.codes.lowest);
    const Floats highest = asFloats(params.codes.highest);
    forVectorsWithParams(
        params, tile.begin, tile.count,
        [=](std::size_t i, auto lanes, Floats scale, Floats zeroPoint) HWY_ATTR {
            const Floats codes =
                clamp(unclampedCodes(load(df, tile.values + i, lanes), scale, zeroPoint), lowest,
                      highest);
            store(hn::TruncateTo(d8, hn::BitCast(du, hn::ConvertInRangeTo(di, codes))), d8, out + i,
                  lanes);
        });
}

void decode(const std::uint8_t* codes, std::size_t begin, std::size_t count,
            const QuantParams& params, float* out)
{
    const FormatInfo& format = infoOf(params.format);
    const auto mask = hn::Set(di, (1 << format.bits) - 1);
    const auto sign = hn::Set(di, format.isSigned ? 1 << (format.bits - 1) : 0);
    forVectorsWithParams(params, begin, count,
                         [=](std::size_t i, auto lanes, Floats scale, Floats zeroPoint) HWY_ATTR {
                             const auto field =
                                 hn::And(hn::PromoteTo(di, load(d8, codes + i, lanes)), mask);
                             const Floats code =
                                 hn::ConvertTo(df, hn::Sub(hn::Xor(field, sign), sign));
                             store(hn::Mul(hn::Sub(code, zeroPoint), scale), df, out + i, lanes);
                         });
}

void roundTrip(Tile tile, const QuantParams& params, float* restored, float* errors,
               ErrorStats& totals)
{
    const Floats lowest = asFloats(params.codes.lowest);
    const Floats highest = asFloats(params.codes.highest);
    Floats greatest = hn::Zero(df);
    auto clippingNoise = hn::Zero(dd);
    std::size_t clippedCount = 0;
    forVectorsWithParams(params, tile.begin, tile.count,
                         [&](std::size_t i, auto lanes, Floats scale, Floats zeroPoint) HWY_ATTR {
                             const Floats values = load(df, tile.values + i, lanes);
                             const Floats wanted = unclampedCodes(values, scale, zeroPoint);
                             const Floats codes = clamp(wanted, lowest, highest);
                             const Floats back = hn::Mul(hn::Sub(codes, zeroPoint), scale);
                             const Floats error = hn::Sub(back, values);
                             store(back, df, restored + i, lanes);
                             store(error, df, errors + i, lanes);
                             greatest = hn::Max(greatest, hn::Abs(error));
                             if (const auto clipped = hn::Ne(wanted, codes);
                                 HWY_UNLIKELY(!hn::AllFalse(df, clipped))) {
                                 clippedCount += hn::CountTrue(df, clipped);
                                 clippingNoise =
                                     plusSquares(clippingNoise, hn::IfThenElseZero(clipped, error));
                             }
                         });
    totals.clippedCount += clippedCount;
    totals.clippingNoise += hn::ReduceSum(dd, clippingNoise);
    totals.maxAbsError = std::max<double>(totals.maxAbsError, hn::ReduceMax(df, greatest));
}

HWY_INLINE void addSquaresByLane(const float* values, std::size_t count, double* sums)
{
    const hn::Rebind<float, decltype(dd)> half;
    forVectors(dd, count, [&](std::size_t i, auto lanes) HWY_ATTR {
        const auto wide = hn::PromoteTo(dd, load(half, values + i, lanes));
        store(hn::MulAdd(wide, wide, load(dd, sums + i, lanes)), dd, sums + i, lanes);
    });
}

void addSquares(Tile tile, const float* errors, const Grouping& channels, std::size_t firstChannel,
                double* signal, double* noise)
{
    for (SegmentCursor at(channels, tile.begin, tile.count); !at.atEnd(); at.advance()) {
        const std::size_t channel = at.group() - firstChannel;
        if (at.spansGroups()) {
            addSquaresByLane(tile.values + at.offset(), at.size(), signal + channel);
            addSquaresByLane(errors + at.offset(), at.size(), noise + channel);
            continue;
        }
        auto signalSum = hn::Zero(dd);
        auto noiseSum = hn::Zero(dd);
        forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
            signalSum = plusSquares(signalSum, load(df, tile.values + at.offset() + i, lanes));
            noiseSum = plusSquares(noiseSum, load(df, errors + at.offset() + i, lanes));
        });
        signal[channel] += hn::ReduceSum(dd, signalSum);
        noise[channel] += hn::ReduceSum(dd, noiseSum);
    }
}

void addToBins(const float* values, std::size_t count, Binning binning, std::uint32_t* counts)
{
    const Floats lower = hn::Set(df, binning.lower);
    const Floats binsPerUnit = hn::Set(df, binning.binsPerUnit);
    const Floats last = hn::Set(df, static_cast<float>(binning.bins - 1));
    HWY_ALIGN std::array<std::int32_t, tileSize> bins;
    forVectors(df, count, [&](std::size_t i, auto lanes) HWY_ATTR {
        const Floats position = hn::Mul(hn::Sub(load(df, values + i, lanes), lower), binsPerUnit);
        store(hn::ConvertInRangeTo(di, clamp(position, hn::Zero(df), last)), di, bins.data() + i,
              lanes);
    });
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i)
        ++counts[static_cast<std::uint32_t>(bins[i])];
}

std::uint64_t searchCost(std::span<const float> values, Affine affine, CodeRange codes,
                         float unitsPerValue)
{
    const hn::Repartition<std::uint64_t, FloatTag> d64;
    const Floats scale = hn::Set(df, affine.scale);
    const Floats lowest = asFloats(codes.lowest - affine.zeroPoint);
    const Floats highest = asFloats(codes.highest - affine.zeroPoint);
    auto sum = hn::Zero(d64);
    forVectors(df, values.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
        const Floats x = load(df, values.data() + i, lanes);
        const Floats back = hn::Mul(clamp(hn::Round(hn::Div(x, scale)), lowest, highest), scale);
        const Floats error = hn::Mul(hn::Abs(hn::Sub(back, x)), hn::Set(df, unitsPerValue));
        const auto units = hn::BitCast(du, hn::NearestInt(error));
        sum = hn::Add(sum, hn::Add(hn::MulEven(units, units), hn::MulOdd(units, units)));
    });
    return hn::ReduceSum(d64, sum);
}

std::size_t copyNonZero(const float* values, std::size_t count, float* out)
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

constexpr Kernels kernels{HWY_TARGET, widen,      extendRanges, encode,     decode,
                          roundTrip,  addSquares, addToBins,    searchCost, copyNonZero};

} // namespace
} // namespace quantscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope::cpu {

std::vector<const Kernels*> supportedKernels()
{
    std::map<std::int64_t, const Kernels*> compiled; // Highway gives better targets lower bits.
#define QUANTSCOPE_ADD_TARGET(TARGET, NAMESPACE) compiled.emplace(TARGET, &NAMESPACE::kernels);
    HWY_VISIT_TARGETS(QUANTSCOPE_ADD_TARGET)
#undef QUANTSCOPE_ADD_TARGET

    std::vector<const Kernels*> supported;
    for (const auto& [target, kernels] : compiled) {
        if ((hwy::SupportedTargets() & target) != 0)
            supported.push_back(kernels);
    }
    return supported;
}

const char* Kernels::name() const
{
    return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

} // namespace quantscope::cpu
#endif
