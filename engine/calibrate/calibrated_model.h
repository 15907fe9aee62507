#pragma once

#include "engine/calibrate/calibration.h"

#include <mutex>

namespace quantscope {

/// A float model with its calibration, which is made from the samples when it is first needed.
/// Any thread may use it.
class CalibratedModel {
public:
    /// Either of `samples` and `known` may be missing. With neither, there is no calibration.
    CalibratedModel(std::shared_ptr<const Model> model, SharedRuntime runtime,
                    std::shared_ptr<const SampleSource> samples = {},
                    std::optional<Calibration> known = {})
        : m_model(std::move(model))
        , m_runtime(std::move(runtime))
        , m_samples(std::move(samples))
        , m_wasGiven(known.has_value())
        , m_calibration(std::move(known))
    {
    }

    [[nodiscard]] const std::shared_ptr<const Model>& model() const { return m_model; }
    [[nodiscard]] const SharedRuntime& runtime() const { return m_runtime; }
    [[nodiscard]] const std::shared_ptr<const SampleSource>& samples() const { return m_samples; }
    [[nodiscard]] bool hasData() const { return m_samples != nullptr || m_wasGiven; }

    /// It is calibrated again by that runtime, unless its calibration was given.
    [[nodiscard]] std::shared_ptr<const CalibratedModel> withRuntime(SharedRuntime runtime) const;

    /// The number of samples that the calibration stands for. It never runs the model.
    [[nodiscard]] std::size_t sampleCount() const;

    /// Null unless `hasData()`.
    [[nodiscard]] const Calibration* calibration(const Backend& backend, const Job& job) const;

private:
    std::shared_ptr<const Model> m_model;
    SharedRuntime m_runtime;
    std::shared_ptr<const SampleSource> m_samples;
    bool m_wasGiven;
    mutable std::timed_mutex m_calibrating;
    mutable std::optional<Calibration> m_calibration;
};

} // namespace quantscope
