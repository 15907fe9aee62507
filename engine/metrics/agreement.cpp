#include "engine/metrics/agreement.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

double logOdds(double first, double second)
{
    constexpr double least = 1e-30;
    return std::log(std::max(first, least) / std::max(second, least));
}

/// The squared error of a probability of one half, if its log odds moved as these have.
double errorAtTie(double expectedOdds, double actualOdds)
{
    return std::pow(std::tanh((actualOdds - expectedOdds) / 2) / 2, 2);
}

/// The mean over the rows of a softmax, or over the values of a sigmoid; 0 for anything else.
template <typename T>
double noiseOfTie(std::span<const T> xs, std::span<const T> ys, std::size_t rowLength)
{
    if (xs.empty() || !std::ranges::all_of(xs, [](double x) { return x >= 0 && x <= 1; }))
        return 0;
    const bool isSoftmax = rowLength > 1
        && std::abs(std::accumulate(xs.begin(), xs.begin() + rowLength, 0.0) - 1) < 1e-3;
    const std::size_t step = isSoftmax ? rowLength : 1;
    std::vector<std::size_t> order(step);
    double sum = 0;
    for (std::size_t row = 0; row < xs.size(); row += step) {
        if (!isSoftmax) {
            // Nearer to 0 or 1 than this, a float32 no longer tells the odds.
            const auto odds = [](double p) { return std::clamp(logOdds(p, 1 - p), -14.0, 14.0); };
            sum += errorAtTie(odds(xs[row]), odds(ys[row]));
            continue;
        }
        std::iota(order.begin(), order.end(), row);
        std::ranges::partial_sort(order, order.begin() + 2, std::greater(),
                                  [&](std::size_t i) { return xs[i]; });
        sum += 2
            * errorAtTie(logOdds(xs[order[0]], xs[order[1]]), logOdds(ys[order[0]], ys[order[1]]));
    }
    return sum * static_cast<double>(step) / static_cast<double>(xs.size());
}

} // namespace

Tensor withoutPadding(const Tensor& value, const Feed& feed)
{
    const std::size_t batch = feed.samples + feed.padding;
    if (feed.padding == 0 || value.rank() == 0 || value.shape().front() % batch != 0)
        return value;
    return value.rows(0, value.shape().front() / batch * feed.samples);
}

Tensor samplePart(const Tensor& value, const Feed& feed, std::size_t sample)
{
    const bool isBatch =
        value.rank() > 0 && std::cmp_equal(value.shape().front(), feed.samples + feed.padding);
    return isBatch ? value.rows(sample, 1) : value;
}

Agreement::Agreement(const Tensor& expected, const Tensor& actual, const Feed& feed)
    : m_unmatched(expected.shape() != actual.shape() ? feed.samples : 0)
{
    if (shapesDiffered())
        return;
    const auto addUp = [&]<typename T>(T /*type*/) {
        const Tensor wanted = convert(withoutPadding(expected, feed), dtypeOf<T>());
        const Tensor got = convert(withoutPadding(actual, feed), dtypeOf<T>());
        const std::span<const T> xs = wanted.values<T>();
        const std::span<const T> ys = got.values<T>();
        for (std::size_t i = 0; i < xs.size(); ++i) {
            const double x = xs[i];
            const double y = ys[i];
            m_signal += x * x;
            m_noise += (x - y) * (x - y);
            m_product += x * y;
            m_actualEnergy += y * y;
        }
        m_tieNoise = noiseOfTie(xs, ys, wanted.rank() == 0 ? 1 : wanted.shape().back());
    };
    if (expected.dtype() == DType::Float32) // A language model's logits are too many to copy.
        addUp(0.0F);
    else
        addUp(0.0);
    m_feeds = 1;
    m_squaredNoise = m_noise * m_noise;
}

void Agreement::merge(const Agreement& other)
{
    m_signal += other.m_signal;
    m_noise += other.m_noise;
    m_product += other.m_product;
    m_actualEnergy += other.m_actualEnergy;
    m_tieNoise += other.m_tieNoise;
    m_feeds += other.m_feeds;
    m_squaredNoise += other.m_squaredNoise;
    m_unmatched += other.m_unmatched;
}

Sqnr Agreement::sqnr() const
{
    return shapesDiffered() && m_signal == 0 && m_noise == 0 ? Sqnr{Sqnr::Status::Unmatched}
                                                             : Sqnr::from(m_signal, m_noise);
}

Sqnr Agreement::cautiousSqnr() const
{
    if (m_feeds < 2 || sqnr().status != Sqnr::Status::Finite)
        return sqnr();
    const double varianceOfSum = ((m_feeds * m_squaredNoise) - (m_noise * m_noise)) / (m_feeds - 1);
    return Sqnr::from(
        m_signal, m_noise + (m_tieNoise / m_feeds) + (2 * std::sqrt(std::max(varianceOfSum, 0.0))));
}

std::optional<double> Agreement::cosine() const
{
    const double cosine = m_product / (std::sqrt(m_signal) * std::sqrt(m_actualEnergy));
    if (!std::isfinite(cosine))
        return std::nullopt;
    return std::clamp(cosine, -1.0, 1.0);
}

} // namespace quantscope
