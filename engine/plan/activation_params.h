#pragma once

#include "engine/calibrate/activation_summary.h"

namespace quantscope {

/// The fixed scales of one activation: one in all, or one for each channel.
struct ActivationParams {
    Scheme scheme;
    QuantParams params;    ///< Grouped as a vector of channels would be.
    std::int64_t axis = 0; ///< Where the channels lie, counted from the front.

    [[nodiscard]] bool isPerTensor() const { return params.scales.size() == 1; }

    /// Only these reach ONNX Runtime's integer kernels.
    [[nodiscard]] bool isBytePerTensor() const
    {
        return isPerTensor() && infoOf(params.format).bits == 8;
    }

    bool operator==(const ActivationParams&) const = default;
};

/// Why `summary` cannot give scales for `scheme`, as a clause about "it"; nothing if it can.
[[nodiscard]] std::optional<std::string> whyNotQuantizable(const ActivationSummary* summary,
                                                           const Scheme& scheme);

/// `scheme`, per channel or per block, fitted to the summary's sampled rows.
[[nodiscard]] Quantizer quantizerForRows(const Scheme& scheme, const Tensor& rows);

/// For a scheme per tensor or per channel that `whyNotQuantizable()` accepts. Runs no inference.
[[nodiscard]] ActivationParams chooseActivationParams(const ActivationSummary& summary,
                                                      const Scheme& scheme, const Backend& backend);

} // namespace quantscope
