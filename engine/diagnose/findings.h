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
    std::optional<Sqnr> whole; ///< Its weights and inputs.
    std::optional<Sqnr> weights;
    std::optional<Sqnr> activations;
    std::optional<Sqnr> result; ///< The worst that the target rounds after the layer.
};

/// The schemes that quantize only that result, as the plan does.
[[nodiscard]] LayerSchemes onlyResult(const Plan& plan, const std::string& result);

/// A layer that alone keeps the outputs above this gets no findings.
constexpr double harmlessDb = 35;

[[nodiscard]] inline bool isHarmful(const std::optional<Sqnr>& sqnr)
{
    return sqnr && sqnr->rank() < harmlessDb;
}

/// Explains the layers of one plan.
class Examiner {
public:
    /// `overall` is what all of `plan` gives. `evaluated` is as for `gatherEvidence()`. All must
    /// outlive this object.
    Examiner(const Trials& trials, const Plan& plan, Sqnr overall, const Calibration* evaluated);

    /// `alone` is the layer's harm with no other quantized, and `result` the value that its
    /// `Harm::result` is of.
    [[nodiscard]] std::vector<Finding> findingsFor(std::size_t layer, const Harm& alone,
                                                   const std::string& result, const Job& job);

private:
    /// Nothing where no fix bears out evidence that is only a hint.
    [[nodiscard]] std::optional<LayerSchemes> chooseFix(std::size_t layer, const Evidence& evidence,
                                                        const Job& job);
    [[nodiscard]] Sqnr sqnrAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job);

    const Trials& m_trials;
    const Plan& m_plan;
    Sqnr m_overall;
    const Calibration* m_evaluated;
    std::vector<std::pair<LayerSchemes, Sqnr>> m_tried; ///< On the present layer.
};

} // namespace quantscope
