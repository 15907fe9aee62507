// `Codec`, a vector at a time.
// Highway includes this once per instruction set, hence the guard that toggles.
#if defined(QUANTSCOPE_CPU_CODEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QUANTSCOPE_CPU_CODEC_INL_H
#undef QUANTSCOPE_CPU_CODEC_INL_H
#else
#define QUANTSCOPE_CPU_CODEC_INL_H
#endif

#include "engine/backends/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace quantscope::cpu::HWY_NAMESPACE {

/// A GroupParams for each lane.
struct LaneParams {
    Floats scale;
    Ints zeroPoint;
    Floats multiplier;
    Floats shift; ///< The zero point that counts, as a float.
};

HWY_INLINE LaneParams broadcast(const GroupParams& group, bool hasFloatZeroPoint)
{
    return {hn::Set(df, group.scale), hn::Set(di, group.zeroPoint), hn::Set(df, group.multiplier),
            hasFloatZeroPoint ? hn::Set(df, group.floatZeroPoint) : asFloats(group.zeroPoint)};
}

/// Calls `body(index, lanes, params)` for each vector.
template <class Body>
HWY_INLINE void forVectorsWithParams(const QuantParams& params, std::size_t begin,
                                     std::size_t count, const Body& body)
{
    const float* const scales = params.scales.data();
    const std::int32_t* const zeroPoints = params.zeroPoints.data();
    const float* const multipliers =
        params.multipliers.empty() ? scales : params.multipliers.data();
    const float* const shifts =
        params.floatZeroPoints.empty() ? nullptr : params.floatZeroPoints.data();
    for (SegmentCursor at(params.grouping, begin, count); !at.atEnd(); at.advance()) {
        const std::size_t first = at.group();
        const std::size_t offset = at.offset();
        if (at.spansGroups()) {
            forVectors(df, at.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
                const Ints zeroPoint = load(di, zeroPoints + first + i, lanes);
                body(offset + i, lanes,
                     LaneParams{load(df, scales + first + i, lanes, 1), zeroPoint,
                                load(df, multipliers + first + i, lanes, 1),
                                shifts != nullptr ? load(df, shifts + first + i, lanes)
                                                  : hn::ConvertTo(df, zeroPoint)});
            });
        } else {
            const LaneParams group =
                broadcast({scales[first], zeroPoints[first], multipliers[first],
                           shifts != nullptr ? shifts[first] : 0},
                          shifts != nullptr);
            forVectors(df, at.size(),
                       [&](std::size_t i, auto lanes) HWY_ATTR { body(offset + i, lanes, group); });
        }
    }
}

/// Rounds once on every instruction set, which Highway's own does not.
HWY_INLINE Floats fusedMulAdd(Floats a, Floats b, Floats c)
{
#if HWY_NATIVE_FMA
    return hn::MulAdd(a, b, c);
#else
    HWY_ALIGN std::array<std::array<float, hn::MaxLanes(df)>, 3> lanes;
    hn::Store(a, df, lanes[0].data());
    hn::Store(b, df, lanes[1].data());
    hn::Store(c, df, lanes[2].data());
    for (std::size_t i = 0; i < hn::Lanes(df); ++i)
        lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
    return hn::Load(df, lanes[0].data());
#endif
}

/// ONNX's rule for integers that a float can count: the common case, with no branch in it.
struct OnnxLanes {
    Floats lowest;
    Floats highest;

    [[nodiscard]] static HWY_INLINE Floats unclamped(Floats values, const LaneParams& group)
    {
        return hn::Add(hn::Round(hn::Div(values, group.scale)), group.shift);
    }
    [[nodiscard]] HWY_INLINE Mask clips(Floats wanted) const
    {
        return hn::Ne(wanted, clamp(wanted, lowest, highest));
    }
    [[nodiscard]] HWY_INLINE Ints encode(Floats wanted) const
    {
        return hn::ConvertInRangeTo(di, clamp(wanted, lowest, highest));
    }
    [[nodiscard]] static HWY_INLINE Floats decode(Ints codes, const LaneParams& group)
    {
        return hn::Mul(hn::Sub(hn::ConvertTo(df, codes), group.shift), group.scale);
    }
    [[nodiscard]] HWY_INLINE Floats restore(Floats wanted, const LaneParams& group) const
    {
        return hn::Mul(hn::Sub(clamp(wanted, lowest, highest), group.shift), group.scale);
    }
};

struct IntegerLanes {
    Codec codec;

    [[nodiscard]] HWY_INLINE Floats unclamped(Floats values, const LaneParams& group) const
    {
        if (codec.rounding == Rounding::Divide)
            return OnnxLanes::unclamped(values, group);
        if (codec.rounding == Rounding::Fma)
            return hn::Round(fusedMulAdd(values, group.multiplier, group.shift));
        const Floats product = hn::Mul(values, group.multiplier);
        return codec.rounding == Rounding::AddRound ? hn::Round(hn::Add(product, group.shift))
                                                    : hn::Add(hn::Round(product), group.shift);
    }

    [[nodiscard]] HWY_INLINE Mask clips(Floats wanted) const
    {
        return hn::Or(hn::Lt(wanted, asFloats(codec.codes.lowest)),
                      hn::Gt(wanted, asFloats(codec.codes.highest)));
    }

    [[nodiscard]] HWY_INLINE Ints encode(Floats wanted) const
    {
        const Floats lowest = asFloats(codec.codes.lowest);
        const Floats highest = asFloats(codec.codes.highest);
        wanted = hn::IfThenElse(hn::IsNaN(wanted), hn::Set(df, codec.nanCode()), wanted);
        if (!codec.isWide())
            return hn::ConvertInRangeTo(di, clamp(wanted, lowest, highest));
        const Ints inner =
            hn::IfThenElse(hn::RebindMask(di, hn::Gt(wanted, lowest)), hn::ConvertTo(di, wanted),
                           hn::Set(di, codec.codes.lowest));
        return hn::IfThenElse(hn::RebindMask(di, hn::Ge(wanted, highest)),
                              hn::Set(di, codec.codes.highest), inner);
    }

    [[nodiscard]] HWY_INLINE Floats decode(Ints codes, const LaneParams& group) const
    {
        const Floats steps = codec.isWide() && !codec.hasFloatZeroPoints
            ? difference(codes, group.zeroPoint)
            : hn::Sub(hn::ConvertTo(df, codes), group.shift);
        if (codec.rounding != Rounding::Multiply)
            return hn::Mul(steps, group.scale);
        return hn::Div(steps,
                       hn::IfThenElse(hn::Eq(group.multiplier, hn::Zero(df)), hn::Set(df, 1),
                                      group.multiplier));
    }

    [[nodiscard]] HWY_INLINE Floats restore(Floats wanted, const LaneParams& group) const
    {
        return decode(encode(wanted), group);
    }

    /// Rounded once, though it may need 33 bits: the halves' differences are exact.
    [[nodiscard]] static HWY_INLINE Floats difference(Ints a, Ints b)
    {
        const Ints low = hn::Set(di, 0xffff);
        const Floats upper =
            hn::ConvertTo(df, hn::Sub(hn::ShiftRight<16>(a), hn::ShiftRight<16>(b)));
        return hn::Add(hn::Mul(upper, hn::Set(df, 65536)),
                       hn::ConvertTo(df, hn::Sub(hn::And(a, low), hn::And(b, low))));
    }
};

/// See Minifloat.
struct FloatLanes {
    Minifloat grid;
    bool multiplies;

    [[nodiscard]] HWY_INLINE Floats unclamped(Floats values, const LaneParams& group) const
    {
        const Floats wanted =
            multiplies ? hn::Mul(values, group.multiplier) : hn::Div(values, group.scale);
        return hn::IfThenElse(hn::IsNaN(wanted), hn::CopySign(wanted, values), wanted);
    }

    [[nodiscard]] HWY_INLINE Mask clips(Floats wanted) const
    {
        return hn::Gt(hn::Abs(wanted), hn::Set(df, grid.clipLimit));
    }

    [[nodiscard]] HWY_INLINE Ints encode(Floats wanted) const
    {
        const Floats magnitude = saturated(wanted);
        const Ints exponent = exponentOf(magnitude);
        const Floats anchor = anchorFor(exponent);
        const Ints steps =
            hn::Sub(hn::BitCast(di, hn::Add(magnitude, anchor)), hn::BitCast(di, anchor));
        const Ints field = hn::IfThenElse(
            hn::RebindMask(di, hn::IsNaN(wanted)), hn::Set(di, grid.nanCode),
            hn::Add(steps,
                    hn::ShiftLeftSame(hn::Sub(exponent, hn::Set(di, grid.minExponent)),
                                      grid.mantissaBits)));
        return hn::Or(field,
                      hn::And(hn::BroadcastSignBit(hn::BitCast(di, signOf(wanted))),
                              hn::Set(di, grid.signBit)));
    }

    [[nodiscard]] HWY_INLINE Floats decode(Ints codes, const LaneParams& group) const
    {
        const Ints field = hn::And(codes, hn::Set(di, grid.signBit - 1));
        const Ints binade = hn::Max(
            hn::Sub(hn::ShiftRightSame(field, grid.mantissaBits), hn::Set(di, 1)), hn::Zero(di));
        const Floats step = hn::BitCast(
            df,
            hn::ShiftLeft<23>(hn::Add(binade, hn::Set(di, grid.minExponent - grid.mantissaBits))));
        const Floats finite = hn::Mul(
            hn::ConvertTo(df, hn::Sub(field, hn::ShiftLeftSame(binade, grid.mantissaBits))), step);
        const Ints special = hn::IfThenElse(hn::Eq(field, hn::Set(di, grid.infinityCode)),
                                            hn::Set(di, 0x7f800000), hn::Set(di, 0x7fc00000));
        const Ints magnitude = hn::IfThenElse(hn::Gt(field, hn::Set(di, grid.maxCode)), special,
                                              hn::BitCast(di, finite));
        const Ints sign = hn::IfThenElseZero(hn::Ne(field, codes), hn::SignBit(di));
        return scaled(hn::BitCast(df, hn::Or(magnitude, sign)), group);
    }

    /// Of finite values.
    [[nodiscard]] HWY_INLINE Floats restore(Floats wanted, const LaneParams& group) const
    {
        const Floats magnitude = saturated(wanted);
        const Floats anchor = anchorFor(exponentOf(magnitude));
        return scaled(
            hn::CopySignToAbs(hn::Sub(hn::Add(magnitude, anchor), anchor), signOf(wanted)), group);
    }

    [[nodiscard]] HWY_INLINE Floats saturated(Floats wanted) const
    {
        return hn::Min(hn::Abs(wanted), hn::Set(df, grid.max));
    }

    [[nodiscard]] HWY_INLINE Floats signOf(Floats wanted) const
    {
        return grid.keepsNegativeZero() ? wanted : hn::Add(wanted, hn::Zero(df));
    }

    [[nodiscard]] HWY_INLINE Ints exponentOf(Floats magnitude) const
    {
        return hn::Max(hn::ShiftRight<23>(hn::BitCast(di, magnitude)),
                       hn::Set(di, grid.minExponent));
    }

    [[nodiscard]] HWY_INLINE Floats anchorFor(Ints exponent) const
    {
        return hn::BitCast(
            df, hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(di, 23 - grid.mantissaBits))));
    }

    [[nodiscard]] HWY_INLINE Floats scaled(Floats numbers, const LaneParams& group) const
    {
        return hn::Mul(numbers,
                       multiplies ? hn::Div(hn::Set(df, 1), group.multiplier) : group.scale);
    }
};

/// Calls `action` with whichever of the three above does what `codec` does.
template <class Action>
HWY_INLINE void withCodec(const Codec& codec, const Action& action)
{
    if (codec.grid.isFloat())
        action(FloatLanes{codec.grid, codec.rounding != Rounding::Divide});
    else if (codec.rounding == Rounding::Divide && !codec.isWide())
        action(OnnxLanes{asFloats(codec.codes.lowest), asFloats(codec.codes.highest)});
    else
        action(IntegerLanes{codec});
}

} // namespace quantscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
