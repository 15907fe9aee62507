#pragma once

#include "engine/quant/codec.h"

namespace quantscope {

/// Errors are counted in whole units of amax / 2^18. Sums of integers do not depend on their order,
/// so every back end, vector width and thread count finds the same range.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline float errorUnitsPerValue(Range full)
{
    return 0x1p18F / full.withZero().amax();
}

/// One element's share of a candidate's cost.
[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::uint64_t searchCostOf(float value, Affine affine,
                                                                       const ScaleRule& rule,
                                                                       float unitsPerValue)
{
    const float error = Codec::of(rule).roundTrip(value, GroupParams::of(affine)) - value;
    const auto units = static_cast<std::int64_t>(std::rint(error * unitsPerValue));
    return static_cast<std::uint64_t>(units * units);
}

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline std::uint64_t searchCostOf(float value, Affine affine,
                                                                       CodeRange codes,
                                                                       float unitsPerValue)
{
    return searchCostOf(value, affine, ScaleRule{codes}, unitsPerValue);
}

/// Looks inside `full` for the range with the least `cost(Affine)`; never worse than `full`.
///
/// It first lowers a cap on the magnitude by 4% a step. Clipping an outlier can double the cost
/// before finer steps win it back, so that walk ends only past twice the best cost. It then
/// refines the cap, or each end by itself where the rule is asymmetric.
template <typename CostFunction>
[[nodiscard]] QUANTSCOPE_HOST_DEVICE Range searchMseRange(Range full, const ScaleRule& rule,
                                                          const CostFunction& cost)
{
    full = full.withZero();
    if (full.amax() < 1e-30F)
        return full;

    const auto inside = [full](float lower, float upper) {
        return Range{lower > full.lower ? lower : full.lower,
                     upper < full.upper ? upper : full.upper};
    };
    Range best = full;
    auto bestCost = cost(affineFor(full, rule));
    const auto attempt = [&](Range candidate) {
        const auto candidateCost = candidate == best ? bestCost : cost(affineFor(candidate, rule));
        if (candidateCost < bestCost) {
            best = candidate;
            bestCost = candidateCost;
        }
        return candidateCost;
    };

    float cap = full.amax();
    for (int step = 0; step < 256 && bestCost > 0; ++step) {
        cap *= 0.96F;
        const auto stepCost = attempt(inside(-cap, cap));
        if (stepCost / 2 > bestCost)
            break;
    }

    // From steps of 2%, or 16%, down to 0.5%.
    for (int halfPercents = rule.symmetric ? 4 : 32; halfPercents > 0; halfPercents /= 2) {
        const float grow = 1 + (0.005F * static_cast<float>(halfPercents));
        Range from = best;
        if (rule.symmetric) {
            attempt(inside(-from.amax() * grow, from.amax() * grow));
            attempt(inside(-from.amax() / grow, from.amax() / grow));
            continue;
        }
        attempt(inside(from.lower * grow, from.upper));
        attempt(inside(from.lower / grow, from.upper));
        from = best;
        attempt(inside(from.lower, from.upper * grow));
        attempt(inside(from.lower, from.upper / grow));
    }
    return best;
}

} // namespace quantscope
