#include "engine/calibrate/calibrated_model.h"

namespace quantscope {

std::size_t CalibratedModel::sampleCount() const
{
    if (m_wasGiven && m_calibration)
        return m_calibration->samples;
    return m_samples ? m_samples->sampleCount() : 0;
}

const Calibration* CalibratedModel::calibration(const Backend& backend, const Job& job) const
{
    if (!hasData())
        return nullptr;
    const std::scoped_lock lock(m_calibrating);
    if (!m_calibration) {
        m_model->requireUnchanged();
        m_calibration = calibrate(*m_model, *m_samples, backend, job);
    }
    return &*m_calibration;
}

} // namespace quantscope
