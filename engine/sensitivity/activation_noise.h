#pragma once

#include "engine/plan/activation_params.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// What a quantizer adds to an activation, for each channel or else for all.
struct ChannelErrors {
    std::vector<double> variances;
    std::vector<double> squaredMeans; ///< Unbiased, so a single one may be negative.
    double clipping = 0; ///< The part of the mean squared error that clipped values make.

    [[nodiscard]] double noiseUnder(const ValueGain& gain) const;
};

/// Rounding is judged on the summary's sampled rows. Those would miss the rare values that are
/// clipped, so clipping is judged on its histogram.
[[nodiscard]] ChannelErrors errorsOf(const ActivationSummary& summary,
                                     const ActivationParams& params, const Backend& backend);

/// Nothing unless the scheme is one whose noise a Sensitivity holds itself.
[[nodiscard]] std::optional<DynamicScale> dynamicScaleOf(const Scheme& scheme);

} // namespace quantscope
