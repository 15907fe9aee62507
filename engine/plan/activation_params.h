#pragma once

#include "engine/calibrate/activation_summary.h"

namespace quantscope {

/// How one activation is rounded: with one fixed scale, one for each channel, or scales that are
/// found while the model runs.
struct ActivationParams {
    Scheme scheme;
    QuantParams
        params; ///< Grouped as a vector of channels would be. If dynamic, the scales mean nothing.
    std::int64_t axis = 0; ///< Where the channels lie. Only per token may it count from the end.

    /// These two are known unless the scheme is per tensor or per token.
    std::size_t rank = 0;
    std::int64_t channels = 0;

    /// Like the first, each is calibrated on the float values, as in Model Optimizer.
    std::vector<ActivationParams> laterStages;

    [[nodiscard]] bool isPerTensor() const { return params.scales.size() == 1 && !scheme.dynamic; }

    /// Only these reach ONNX Runtime's integer kernels with a fixed scale.
    [[nodiscard]] bool isBytePerTensor() const
    {
        return isPerTensor() && infoOf(params.format).isByteInteger() && laterStages.empty();
    }

    /// Whether QuantizeLinear would make codes that the scheme leaves out.
    [[nodiscard]] bool restrictsCodes() const
    {
        return params.codes != fullCodeRange(params.format);
    }

    bool operator==(const ActivationParams&) const = default;
};

/// Whether the scheme is per tensor or per token, and goes by no range that has to be measured.
[[nodiscard]] bool needsNoCalibration(const Scheme& scheme);

/// Why `summary` cannot give scales for `scheme`, as a clause about "it"; nothing if it can.
[[nodiscard]] std::optional<std::string> whyNotQuantizable(const ActivationSummary* summary,
                                                           const Scheme& scheme);

/// The first stage of `scheme`, per channel or per block, fitted to the summary's sampled rows.
[[nodiscard]] Quantizer quantizerForRows(const Scheme& scheme, const Tensor& rows);

/// For a scheme that `whyNotQuantizable()` accepts; any summary will do if it
/// `needsNoCalibration()`. Runs no inference.
[[nodiscard]] ActivationParams chooseActivationParams(const ActivationSummary& summary,
                                                      const Scheme& scheme, const Backend& backend);

} // namespace quantscope
