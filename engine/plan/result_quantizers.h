#pragma once

// The pieces from which a target builds its placement of quantizers on results.

#include "engine/plan/target_profile.h"

namespace quantscope {

/// The scheme of the layer's inputs, if it multiplies integers that have fixed scales.
[[nodiscard]] std::optional<Scheme> fixedIntegerScheme(const LayerPlan& layer);

/// One scale for the result `value` of a node whose inputs have `scheme`. Nothing if calibration
/// found no finite range for it.
[[nodiscard]] std::optional<ActivationParams> resultParams(const PassInput& input,
                                                           const std::string& value, Scheme scheme);

/// Quantizes the values of `outlet` by `params`, if those are set. QLinearConv and QLinearMatMul
/// have no float result, so the outlet of such a layer is quantized even if they are not. It leaves
/// alone an outlet that a rule has settled.
void quantizeOutlet(const PassInput& input, const Outlet& outlet,
                    std::optional<ActivationParams> params, Plan& plan);

/// Quantizes the results that rules name, whatever the target would do. It comes before the
/// target's own passes. Throws if a result that no layer reads is given a scheme that it cannot
/// have.
void quantizeRuledResults(const PassInput& input, Plan& plan);

/// The pass for a target that quantizes no result but those of QLinearConv and QLinearMatMul.
void quantizeRequiredResults(const PassInput& input, Plan& plan);

} // namespace quantscope
