#include "engine/metrics/metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

/// Returns the weight of each of the `places` that hold text, in any mode but the maximum.
std::vector<double> poolingWeights(PoolingMode mode, const std::vector<std::size_t>& places)
{
    std::vector<double> weights(places.size(), 1);
    if (mode == PoolingMode::FirstToken || mode == PoolingMode::LastToken) {
        std::ranges::fill(weights, 0);
        (mode == PoolingMode::FirstToken ? weights.front() : weights.back()) = 1;
    } else if (mode == PoolingMode::MeanWeightedByPosition) {
        std::ranges::transform(places, weights.begin(),
                               [](std::size_t place) { return place + 1; });
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights)
        weight /= mode == PoolingMode::SumByRootOfLength ? std::sqrt(sum) : sum;
    return weights;
}

/// Appends the pooled vector of one row, which has `width` values for each token.
void appendPooled(PoolingMode mode, std::span<const double> row, std::size_t width,
                  const std::vector<std::size_t>& places, std::vector<double>& vector)
{
    const std::size_t first = vector.size();
    vector.resize(first + width);
    if (places.empty())
        return;
    const std::vector<double> weights = poolingWeights(mode, places);
    for (std::size_t token = 0; token < places.size(); ++token) {
        for (std::size_t i = 0; i < width; ++i) {
            const double value = row[(places[token] * width) + i];
            double& pooled = vector[first + i];
            if (mode != PoolingMode::Max)
                pooled += weights[token] * value;
            else if (token == 0 || value > pooled || std::isnan(value))
                pooled = value;
        }
    }
}

/// Returns a vector for each row of the batch. [batch, tokens, width] is pooled over the text's
/// tokens.
std::vector<std::vector<double>> pooledVectors(const Tensor& output, const Feed& feed,
                                               const Pooling& pooling)
{
    const Tensor kept = withoutPadding(output, feed);
    if (kept.size() == 0)
        return {};
    const std::size_t rows = kept.rank() > 1 ? kept.shape()[0] : 1;
    const std::size_t tokens = kept.rank() == 3 ? kept.shape()[1] : 1;
    const std::size_t width = kept.size() / (rows * tokens);
    const std::vector<bool> isText =
        kept.rank() == 3 ? textPositions(feed, rows, tokens) : std::vector(rows, true);
    const std::vector<double> values = toVector<double>(kept);
    std::vector<std::vector<double>> vectors(rows);
    for (std::size_t row = 0; row < rows; ++row) {
        std::vector<std::size_t> places;
        for (std::size_t token = 0; token < tokens; ++token) {
            if (isText[(row * tokens) + token])
                places.push_back(token);
        }
        for (const PoolingMode mode : pooling.modes)
            appendPooled(mode, std::span(values).subspan(row * tokens * width), width, places,
                         vectors[row]);
    }
    return vectors;
}

double dotOf(const std::vector<double>& a, const std::vector<double>& b)
{
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class EmbeddingMetric final : public Metric {
public:
    explicit EmbeddingMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const Tensor& expected = observation.expected[m_task.lead];
        const Tensor& actual = observation.actual[m_task.lead];
        if (expected.shape() != actual.shape())
            return;
        const std::vector<std::vector<double>> before =
            pooledVectors(expected, observation.feed, m_task.pooling);
        const std::vector<std::vector<double>> after =
            pooledVectors(actual, observation.feed, m_task.pooling);
        for (std::size_t i = 0; i < before.size(); ++i) {
            const double ratio = dotOf(before[i], after[i])
                / std::sqrt(dotOf(before[i], before[i]) * dotOf(after[i], after[i]));
            const double otherwise = before[i] == after[i] ? 1 : 0;
            const double cosine = std::isfinite(ratio) ? std::min(ratio, 1.0) : otherwise;
            ++m_count;
            m_sum += cosine;
            m_least = std::min(m_least, cosine);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const EmbeddingMetric&>(later);
        m_count += other.m_count;
        m_sum += other.m_sum;
        m_least = std::min(m_least, other.m_least);
    }

    void score(Comparison& result) const override
    {
        if (m_count == 0)
            return;
        const double mean = m_sum / m_count;
        TaskResult& task = result.task;
        task.figures = {{"cosine_mean", mean}, {"cosine_min", m_least}};
        task.headline = "cosine " + formatFixed(mean, 4);
        task.cosine = mean;
        task.loss = 1 - mean;
        task.quality = {
            gradeBy(mean >= goodCosine && m_least >= 0.98, mean >= 0.98 && m_least >= 0.9),
            concat("The embeddings have a cosine of ", formatFixed(mean, 5),
                   " with the float model's, and of ", formatFixed(m_least, 5), " at least.")};
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const std::vector<std::vector<double>> vectors =
            pooledVectors(outputs[m_task.lead], feed, m_task.pooling);
        return vectors.empty()
            ? ""
            : concat("It gives an embedding of ", countOf(vectors.front().size(), "number"), '.');
    }

private:
    const TaskSpec& m_task;
    double m_count = 0;
    double m_sum = 0;
    double m_least = 1;
};

} // namespace

std::unique_ptr<Metric> makeEmbeddingMetric(const TaskSpec& task)
{
    return std::make_unique<EmbeddingMetric>(task);
}

} // namespace quantscope
