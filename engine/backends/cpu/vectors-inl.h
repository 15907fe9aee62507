// What the vector loops are built from.
// Highway includes this once per instruction set, hence the guard that toggles.
#if defined(QUANTSCOPE_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QUANTSCOPE_CPU_VECTORS_INL_H
#undef QUANTSCOPE_CPU_VECTORS_INL_H
#else
#define QUANTSCOPE_CPU_VECTORS_INL_H
#endif

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/segment_cursor.h"

#include <hwy/highway.h>

#include <array>

HWY_BEFORE_NAMESPACE();
namespace quantscope::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<hn::RebindToSigned<FloatTag>>;
using Mask = hn::Mask<FloatTag>;
constexpr FloatTag df;
constexpr hn::RebindToSigned<FloatTag> di;
constexpr hn::RebindToUnsigned<FloatTag> du;
constexpr hn::Rebind<std::uint8_t, FloatTag> d8;
constexpr hn::Rebind<std::uint16_t, FloatTag> d16;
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

HWY_INLINE Mask filled(Whole /*lanes*/)
{
    return hn::SetMask(df, true);
}

HWY_INLINE Mask filled(Part lanes)
{
    return hn::FirstN(df, lanes.count);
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

/// Long loops take four vectors a turn, to keep the processor's units busy.
HWY_INLINE std::size_t quadLanes()
{
    return 4 * hn::Lanes(df);
}

/// Calls `body(index, a, b, c, d)` for each whole four vectors, and returns how many values that
/// was.
template <class Body>
HWY_INLINE std::size_t forQuads(const float* values, std::size_t count, const Body& body)
{
    const std::size_t lanes = hn::Lanes(df);
    std::size_t i = 0;
    for (; i + quadLanes() <= count; i += quadLanes()) {
        const float* at = values + i;
        body(i, hn::LoadU(df, at), hn::LoadU(df, at + lanes), hn::LoadU(df, at + (2 * lanes)),
             hn::LoadU(df, at + (3 * lanes)));
    }
    return i;
}

/// Starts the fetches that go with `count` elements, from the tile's `index` on.
HWY_INLINE void prefetch(const Tile& tile, std::size_t index, std::size_t count)
{
    constexpr std::size_t floatsPerLine = 16;
    for (std::size_t i = 0; i < count; i += floatsPerLine) {
        const std::uintptr_t address =
            tile.prefetch.origin + ((tile.begin + index + i) * tile.prefetch.bytesPerElement);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(address));
    }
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

/// The range of some vectors, lane by lane, on the assumption that they are finite.
struct Extremes {
    Floats least;
    Floats greatest;
    Floats poison; ///< Zero times anything but a finite number is NaN.

    HWY_INLINE void add(Floats a, Floats b, Floats c, Floats d)
    {
        least = hn::Min(least, hn::Min(hn::Min(a, b), hn::Min(c, d)));
        greatest = hn::Max(greatest, hn::Max(hn::Max(a, b), hn::Max(c, d)));
        poison = hn::MulAdd(hn::Add(hn::Add(a, b), hn::Add(c, d)), hn::Zero(df), poison);
    }

    /// Also false where finite values have overflowed a sum.
    [[nodiscard]] HWY_INLINE bool holds() const { return hn::AllFalse(df, hn::IsNaN(poison)); }
};

} // namespace quantscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
