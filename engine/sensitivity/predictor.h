#pragma once

#include "engine/sensitivity/activation_noise.h"
#include "engine/sensitivity/prediction.h"

#include <mutex>

namespace quantscope {

/// Predicts the harm of any plan for one model. It remembers each tensor's error under each
/// quantizer, so only what an edit has changed is rounded again. Any thread may use it.
class Predictor {
public:
    Predictor(std::shared_ptr<const Model> model, Sensitivity sensitivity);

    [[nodiscard]] const Sensitivity& sensitivity() const { return m_sensitivity; }

    /// For the layer at that place, in a GGUF model. Every call gives the same object.
    [[nodiscard]] const Importance& importance(std::size_t layer) const
    {
        return m_importance.at(layer);
    }

    /// The plan's scales are applied to the values that `other` summarizes, or else to the model's
    /// own `calibration()`, which is called only if it is needed.
    [[nodiscard]] Prediction predict(const Plan& plan,
                                     const std::function<const Calibration*()>& calibration,
                                     const Calibration* other, const Backend& backend,
                                     const Job& job) const;

private:
    [[nodiscard]] Noise noiseOfWeight(const Layer& layer, const LayerWeight& weight,
                                      const Quantizer& quantizer, const Backend& backend,
                                      const Job& job) const;

    /// For each layer.
    [[nodiscard]] std::vector<std::vector<QuantizerHarm>> harmOfWeights(const Plan& plan,
                                                                        const Backend& backend,
                                                                        const Job& job) const;
    [[nodiscard]] ChannelErrors errorsInCalibration(const std::string& value,
                                                    const ActivationSummary& summary,
                                                    const ActivationParams& params,
                                                    const Backend& backend) const;

    std::shared_ptr<const Model> m_model;
    Sensitivity m_sensitivity;
    std::vector<Importance> m_importance;
    mutable std::mutex m_remembering;
    mutable std::map<Port, std::vector<std::pair<Quantizer, Noise>>> m_ofWeights;
    mutable std::map<std::string, std::vector<std::pair<ActivationParams, ChannelErrors>>>
        m_ofValues;
};

} // namespace quantscope
