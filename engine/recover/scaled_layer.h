#pragma once

#include "engine/recover/layer_matrix.h"
#include "engine/recover/rescaling.h"

namespace quantscope {

/// Why the layer's channels cannot be given other scales, as a clause.
[[nodiscard]] std::optional<std::string> whyNotScalable(const RescalingInput& input,
                                                        std::size_t layer);

/// A layer under trial scales, with the error that its quantizers would then leave in its result.
///
/// It really rounds the weight and the calibration's sampled rows, and adds the errors up as if
/// input channels were uncorrelated. Without a calibration, all channels count alike.
class ScaledLayer {
public:
    /// For a layer that `whyNotScalable()` accepts. It starts with scales of 1.
    ScaledLayer(const RescalingInput& input, std::size_t layer);

    std::vector<float> inputScales; ///< As for `scaledWeight()`.
    std::vector<float> outputScales;
    std::vector<double> importance; ///< Of each output channel, to whatever reads it.
    bool isRoundedTwice = false;    ///< Whether its input is, so that the error counts double.

    /// These three are under the scales: the greatest magnitude in each channel.
    [[nodiscard]] std::vector<float> weightsByInput() const;
    [[nodiscard]] std::vector<float> weightsByOutput() const;
    [[nodiscard]] std::vector<float> inputMagnitudes() const;

    /// The sum of the squared weights on each input channel, without the scales.
    [[nodiscard]] std::vector<double> inputImportance() const;

    /// Of each input channel during calibration, without the scales.
    [[nodiscard]] const std::vector<double>& means() const { return m_means; }
    [[nodiscard]] const std::vector<double>& variances() const { return m_variances; }

    /// The error's energy, as a share of the result's.
    [[nodiscard]] double noise() const;

private:
    [[nodiscard]] Tensor weight() const;
    [[nodiscard]] std::vector<double> inputNoise() const;

    const RescalingInput& m_input;
    const LayerWeight& m_weight;
    const LayerPlan& m_plan;
    LayerMatrix m_matrix;
    const ActivationSummary* m_summary = nullptr;
    std::vector<double> m_means;
    std::vector<double> m_variances;
};

/// Whether the error has fallen by enough to be worth a change to the model, and to be no accident
/// of the estimate.
[[nodiscard]] bool isClearGain(double before, double after);

/// From `ScaledLayer::noise()`.
[[nodiscard]] RecoveryNote::Figures figuresOf(double before, double after);

} // namespace quantscope
