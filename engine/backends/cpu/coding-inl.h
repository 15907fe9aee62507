// From values to codes and back.
// Highway includes this once per instruction set, hence the guard that toggles.
#if defined(QUANTSCOPE_CPU_CODING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QUANTSCOPE_CPU_CODING_INL_H
#undef QUANTSCOPE_CPU_CODING_INL_H
#else
#define QUANTSCOPE_CPU_CODING_INL_H
#endif

#include "engine/backends/cpu/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace quantscope::cpu::HWY_NAMESPACE {

inline void widen(const std::uint16_t* bits, std::size_t count, DType type, float* out)
{
    const auto widenAs = [&](auto half) HWY_ATTR {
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

/// Adding this rounds to a whole number, ties to even, which is then in the low bits.
constexpr float roundingShift = 0x1.8p23F;

/// Each lane's low byte is that of the clamped code, less its zero point.
HWY_INLINE hn::Vec<decltype(du)> roundedBits(Floats values, Floats scale, Floats lowest,
                                             Floats highest)
{
    return hn::BitCast(
        du, hn::Add(clamp(hn::Div(values, scale), lowest, highest), hn::Set(df, roundingShift)));
}

HWY_INLINE void storeLowBytes(hn::Vec<decltype(du)> a, hn::Vec<decltype(du)> b,
                              hn::Vec<decltype(du)> c, hn::Vec<decltype(du)> d, std::int32_t offset,
                              std::uint8_t* out)
{
    const hn::Repartition<std::uint16_t, FloatTag> words;
    const hn::Repartition<std::uint8_t, FloatTag> bytes;
    const auto low = hn::OrderedTruncate2To(bytes, hn::OrderedTruncate2To(words, a, b),
                                            hn::OrderedTruncate2To(words, c, d));
    hn::StoreU(hn::Add(low, hn::Set(bytes, static_cast<std::uint8_t>(offset))), bytes, out);
}

inline void encodePlain(Tile tile, const QuantParams& params, std::uint8_t* out)
{
    const CodeRange codes = params.codes;
    const float* const allScales = params.scales.data();
    const std::int32_t* const allZeroPoints = params.zeroPoints.data();
    for (SegmentCursor at(params.grouping, tile.begin, tile.count); !at.atEnd(); at.advance()) {
        const float* scales = allScales + at.group();
        const std::int32_t* zeroPoints = allZeroPoints + at.group();
        const float* values = tile.values + at.offset();
        std::uint8_t* to = out + at.offset();
        const auto encodeAll = [&](const auto& bitsOf, std::int32_t offset) HWY_ATTR {
            const std::size_t lanes = hn::Lanes(df);
            const std::size_t done =
                forQuads(values, at.size(),
                         [&](std::size_t i, Floats a, Floats b, Floats c, Floats d) HWY_ATTR {
                             prefetch(tile, at.offset() + i, quadLanes());
                             storeLowBytes(bitsOf(a, i, Whole{}), bitsOf(b, i + lanes, Whole{}),
                                           bitsOf(c, i + (2 * lanes), Whole{}),
                                           bitsOf(d, i + (3 * lanes), Whole{}), offset, to + i);
                         });
            forVectors(df, at.size() - done, [&](std::size_t i, auto some) HWY_ATTR {
                const auto bits = hn::Add(bitsOf(load(df, values + done + i, some), done + i, some),
                                          hn::Set(du, offset));
                store(hn::TruncateTo(d8, bits), d8, to + done + i, some);
            });
        };
        if (at.spansGroups()) {
            encodeAll(
                [&](Floats vector, std::size_t i, auto some) HWY_ATTR {
                    const auto zeroPoint = load(di, zeroPoints + i, some);
                    const Floats shift = hn::ConvertTo(df, zeroPoint);
                    return hn::Add(roundedBits(vector, load(df, scales + i, some, 1),
                                               hn::Sub(asFloats(codes.lowest), shift),
                                               hn::Sub(asFloats(codes.highest), shift)),
                                   hn::BitCast(du, zeroPoint));
                },
                0);
        } else {
            const Floats scale = hn::Set(df, *scales);
            const Floats lowest = asFloats(codes.lowest - *zeroPoints);
            const Floats highest = asFloats(codes.highest - *zeroPoints);
            encodeAll([=](Floats vector, std::size_t /*i*/, auto /*some*/)
                          HWY_ATTR { return roundedBits(vector, scale, lowest, highest); },
                      *zeroPoints);
        }
    }
}

inline void encode(Tile tile, const QuantParams& params, std::uint8_t* out)
{
    if (params.isPlain()) {
        encodePlain(tile, params, out);
        return;
    }
    const int bits = infoOf(params.format).bits;
    withCodec(params.codec(), [&](const auto codec) HWY_ATTR {
        forVectorsWithParams(
            params, tile.begin, tile.count,
            [=](std::size_t i, auto lanes, const LaneParams& group) HWY_ATTR {
                prefetch(tile, i, 1);
                const auto codes = hn::BitCast(
                    du, codec.encode(codec.unclamped(load(df, tile.values + i, lanes), group)));
                if (bits <= 8)
                    store(hn::TruncateTo(d8, codes), d8, out + i, lanes);
                else if (bits == 16)
                    store(hn::TruncateTo(d16, codes), d16,
                          reinterpret_cast<std::uint16_t*>(out) + i, lanes);
                else
                    store(codes, du, reinterpret_cast<std::uint32_t*>(out) + i, lanes);
            });
    });
}

/// Each run is rounded, from the cache, in the same loop that reads the next from memory for its
/// range.
inline bool encodeRuns(Tile tile, std::size_t runLength, const Quantizer& quantizer,
                       QuantParams& params, std::uint8_t* out)
{
    // Ranges are widened to hold zero in any case, so idle lanes do no harm.
    Extremes next{hn::Zero(df), hn::Zero(df), hn::Zero(df)};
    const auto scan = [&](const float* values, auto lanes) HWY_ATTR {
        const Floats vector = load(df, values, lanes);
        next.add(vector, vector, vector, vector);
    };
    forVectors(df, runLength,
               [&](std::size_t i, auto lanes) HWY_ATTR { scan(tile.values + i, lanes); });

    const std::size_t width = hn::Lanes(df);
    std::size_t group = tile.begin / runLength;
    for (std::size_t start = 0; start < tile.count && next.holds(); start += runLength, ++group) {
        const Affine affine = quantizer.affine(
            group, {hn::ReduceMin(df, next.least), hn::ReduceMax(df, next.greatest)});
        params.scales[group] = affine.scale;
        params.zeroPoints[group] = affine.zeroPoint;
        next.least = next.greatest = hn::Zero(df);

        const Floats scale = hn::Set(df, affine.scale);
        const Floats lowest = asFloats(params.codes.lowest - affine.zeroPoint);
        const Floats highest = asFloats(params.codes.highest - affine.zeroPoint);
        const float* values = tile.values + start;
        const auto bitsAt = [=](std::size_t i, auto lanes) HWY_ATTR {
            return roundedBits(load(df, values + i, lanes), scale, lowest, highest);
        };
        const std::size_t ahead = start + runLength < tile.count ? start + runLength : start;
        const std::size_t done = forQuads(
            tile.values + ahead, runLength,
            [&](std::size_t i, Floats a, Floats b, Floats c, Floats d) HWY_ATTR {
                prefetch(tile, ahead + i, quadLanes());
                next.add(a, b, c, d);
                storeLowBytes(bitsAt(i, Whole{}), bitsAt(i + width, Whole{}),
                              bitsAt(i + (2 * width), Whole{}), bitsAt(i + (3 * width), Whole{}),
                              affine.zeroPoint, out + start + i);
            });
        forVectors(df, runLength - done, [&](std::size_t i, auto lanes) HWY_ATTR {
            scan(tile.values + ahead + done + i, lanes);
            store(
                hn::TruncateTo(d8, hn::Add(bitsAt(done + i, lanes), hn::Set(du, affine.zeroPoint))),
                d8, out + start + done + i, lanes);
        });
    }
    return next.holds();
}

inline void decode(const std::uint8_t* codes, std::size_t begin, std::size_t count,
                   const QuantParams& params, float* out)
{
    const FormatInfo& format = infoOf(params.format);
    const int bits = format.bits;
    const Ints mask = hn::BitCast(di, hn::Set(du, ~0U >> (32 - bits)));
    const Ints sign =
        hn::Set(di, format.isSigned && !format.isFloat() && bits < 32 ? 1 << (bits - 1) : 0);
    const auto fieldsAt = [=](std::size_t i, auto lanes) HWY_ATTR {
        if (bits <= 8)
            return hn::PromoteTo(di, load(d8, codes + i, lanes));
        if (bits == 16)
            return hn::PromoteTo(
                di, load(d16, reinterpret_cast<const std::uint16_t*>(codes) + i, lanes));
        return load(di, reinterpret_cast<const std::int32_t*>(codes) + i, lanes);
    };
    withCodec(params.codec(), [&](const auto codec) HWY_ATTR {
        forVectorsWithParams(
            params, begin, count, [=](std::size_t i, auto lanes, const LaneParams& group) HWY_ATTR {
                const Ints code = hn::Sub(hn::Xor(hn::And(fieldsAt(i, lanes), mask), sign), sign);
                store(codec.decode(code, group), df, out + i, lanes);
            });
    });
}

} // namespace quantscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
