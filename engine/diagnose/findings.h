#pragma once

#include "engine/diagnose/evidence.h"
#include "engine/diagnose/trials.h"

namespace quantscope {

/// The worst output's SQNR before and after a fix.
struct Gain {
    Sqnr before;
    Sqnr after;
};

/// Why a layer does harm, and what has been measured to help.
struct Finding {
    Evidence evidence;
    LayerSchemes fix;    ///< For that layer.
    std::string fixText; ///< A sentence.
    Gain alone;          ///< With no other layer quantized.
    Gain overall;

    /// Of the whole model, as multiples of float's speed. Unset where it cannot be timed.
    std::optional<double> speedBefore;
    std::optional<double> speedAfter;
};

/// A sentence with a space before it; empty unless both speeds are known.
[[nodiscard]] std::string describeSpeedChange(std::optional<double> before,
                                              std::optional<double> after);

/// Sentences with both gains, and the cost in speed.
[[nodiscard]] std::string describeGain(const Finding& finding);

/// The worst output's SQNR, for all of a layer and for each of its parts. A part is unset where the
/// recipe does not quantize it, or it has not been measured.
struct Harm {
    std::optional<Sqnr> whole;
    std::optional<Sqnr> weights;
    std::optional<Sqnr> activations;
};

/// A layer that alone keeps the outputs above this gets no findings.
constexpr double harmlessDb = 35;

/// Explains the layers of one plan.
class Examiner {
public:
    /// `overall` is what all of `plan` gives. The first two must outlive this object.
    Examiner(Trials& trials, const Plan& plan, Sqnr overall);

    /// `alone` is the layer's harm with no other quantized.
    [[nodiscard]] std::vector<Finding> findingsFor(std::size_t layer, const Harm& alone,
                                                   const Job& job);

private:
    [[nodiscard]] const Calibration* evaluated(const Job& job);
    /// Nothing where no fix bears out evidence that is only a hint.
    [[nodiscard]] std::optional<LayerSchemes> chooseFix(std::size_t layer, const Evidence& evidence,
                                                        const Job& job);
    [[nodiscard]] Sqnr sqnrAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job);

    Trials& m_trials;
    const Plan& m_plan;
    Sqnr m_overall;
    std::optional<Calibration> m_evaluated;
    std::vector<std::pair<LayerSchemes, Sqnr>> m_tried; ///< On the present layer.
};

/// The next wider format of the same kind: 8 bits for fewer, 16 for 8, and then `none`.
[[nodiscard]] Scheme widened(const Scheme& scheme, Role role);

} // namespace quantscope
