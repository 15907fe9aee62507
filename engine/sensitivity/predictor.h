#pragma once

#include "engine/sensitivity/prediction.h"

#include <mutex>

namespace quantscope {

/// Predicts the harm of any plan for one model. It remembers each weight's noise under each
/// quantizer, so only what an edit has changed is rounded again. Any thread may use it.
class Predictor {
public:
    Predictor(std::shared_ptr<const Model> model, Sensitivity sensitivity);

    [[nodiscard]] const Sensitivity& sensitivity() const { return m_sensitivity; }

    /// The plan's scales are applied to the values that `values()` summarizes, which need not be
    /// those that they were chosen on. It is called only if they are needed.
    [[nodiscard]] Prediction predict(const Plan& plan,
                                     const std::function<const Calibration*()>& values,
                                     const Backend& backend, const Job& job) const;

private:
    [[nodiscard]] Noise noiseOfWeight(const Layer& layer, const LayerWeight& weight,
                                      const Quantizer& quantizer, const Backend& backend,
                                      const Job& job) const;

    std::shared_ptr<const Model> m_model;
    Sensitivity m_sensitivity;
    mutable std::mutex m_remembering;
    mutable std::map<Port, std::vector<std::pair<Quantizer, Noise>>> m_ofWeights;
};

} // namespace quantscope
