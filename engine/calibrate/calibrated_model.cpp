#include "engine/calibrate/calibrated_model.h"

#include "engine/base/cancellable_lock.h"
#include "engine/base/while_unchanged.h"

namespace quantscope {

std::shared_ptr<const CalibratedModel> CalibratedModel::withRuntime(SharedRuntime runtime) const
{
    return std::make_shared<CalibratedModel>(m_model, std::move(runtime), m_samples,
                                             m_wasGiven ? m_calibration : std::nullopt);
}

std::size_t CalibratedModel::sampleCount() const
{
    if (m_wasGiven && m_calibration)
        return m_calibration->samples;
    return m_samples ? m_samples->sampleCount() : 0;
}

const Calibration* CalibratedModel::calibration(const Backend& backend, const Job& job) const
{
    if (!hasData() || m_model->gguf())
        return nullptr;
    const auto lock = lockUnlessCancelled(m_calibrating, job);
    if (!m_calibration)
        m_calibration = whileUnchanged(
            *m_model, [&] { return calibrate(*m_model, *m_samples, *m_runtime, backend, job); });
    return &*m_calibration;
}

} // namespace quantscope
