#include "engine/evaluate/agreement.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

Tensor withoutPadding(const Tensor& value, const Feed& feed)
{
    const std::size_t batch = feed.samples + feed.padding;
    if (feed.padding == 0 || value.rank() == 0 || value.shape().front() % batch != 0)
        return value;
    return value.rows(0, value.shape().front() / batch * feed.samples);
}

Agreement::Agreement(const Tensor& expected, const Tensor& actual, const Feed& feed)
    : m_shapesDiffered(expected.shape() != actual.shape())
{
    if (m_shapesDiffered)
        return;
    const Tensor wanted = convert(withoutPadding(expected, feed), DType::Float64);
    const Tensor got = convert(withoutPadding(actual, feed), DType::Float64);
    const std::span<const double> xs = wanted.values<double>();
    const std::span<const double> ys = got.values<double>();
    for (std::size_t i = 0; i < xs.size(); ++i) {
        m_signal += xs[i] * xs[i];
        m_noise += (xs[i] - ys[i]) * (xs[i] - ys[i]);
        m_product += xs[i] * ys[i];
        m_actualEnergy += ys[i] * ys[i];
    }
    m_feeds = 1;
    m_squaredNoise = m_noise * m_noise;
}

void Agreement::merge(const Agreement& other)
{
    m_signal += other.m_signal;
    m_noise += other.m_noise;
    m_product += other.m_product;
    m_actualEnergy += other.m_actualEnergy;
    m_feeds += other.m_feeds;
    m_squaredNoise += other.m_squaredNoise;
    m_shapesDiffered = m_shapesDiffered || other.m_shapesDiffered;
}

Sqnr Agreement::sqnr() const
{
    return m_shapesDiffered ? Sqnr{Sqnr::Status::NonFinite} : Sqnr::from(m_signal, m_noise);
}

Sqnr Agreement::cautiousSqnr() const
{
    if (m_feeds < 2 || sqnr().status != Sqnr::Status::Finite)
        return sqnr();
    const double varianceOfSum = ((m_feeds * m_squaredNoise) - (m_noise * m_noise)) / (m_feeds - 1);
    return Sqnr::from(m_signal, m_noise + (2 * std::sqrt(std::max(varianceOfSum, 0.0))));
}

std::optional<double> Agreement::cosine() const
{
    const double cosine = m_product / (std::sqrt(m_signal) * std::sqrt(m_actualEnergy));
    if (m_shapesDiffered || !std::isfinite(cosine))
        return std::nullopt;
    return std::clamp(cosine, -1.0, 1.0);
}

} // namespace quantscope
