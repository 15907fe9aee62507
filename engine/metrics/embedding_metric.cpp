#include "engine/metrics/metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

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

using Vectors = std::vector<std::vector<double>>;

/// Neighbours are sought among this many vectors, since the work grows with the square.
constexpr std::size_t mostSearched = 200;

double cosineBetween(const std::vector<double>& a, const std::vector<double>& b)
{
    const double ratio = dotOf(a, b) / std::sqrt(dotOf(a, a) * dotOf(b, b));
    const double otherwise = a == b ? 1 : 0;
    return std::isfinite(ratio) ? std::min(ratio, 1.0) : otherwise;
}

/// Returns one less the cosine for each pair, and infinity for a vector and itself.
Vectors distancesAmong(const Vectors& vectors)
{
    Vectors distances(vectors.size(), std::vector(vectors.size(), HUGE_VAL));
    std::vector<double> lengths;
    for (std::size_t i = 0; i < vectors.size(); ++i) {
        lengths.push_back(std::max(std::sqrt(dotOf(vectors[i], vectors[i])), 1e-30));
        for (std::size_t k = 0; k < i; ++k)
            distances[i][k] = distances[k][i] =
                1 - (dotOf(vectors[i], vectors[k]) / (lengths[i] * lengths[k]));
    }
    return distances;
}

/// Checks that a search with the quantized vectors finds what one with the float vectors does.
Check checkNeighbours(const Vectors& before, const Vectors& after)
{
    // Another item that is hardly farther is as good an answer.
    constexpr double nearTie = 1.25;
    constexpr double floatNoise = 1e-6;
    const Vectors wanted = distancesAmong(before);
    const Vectors got = distancesAmong(after);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
        const double found = wanted[i][std::ranges::min_element(got[i]) - got[i].begin()];
        kept += found <= (nearTie * std::ranges::min(wanted[i])) + floatNoise ? 1 : 0;
    }
    constexpr Limits limits{.good = 90, .fair = 75};
    return {.grade = limits.gradeOf(confidenceInterval(kept, before.size()).upper),
            .sentence = concat("Of ", before.size(), " embeddings, ", kept,
                               " keep their nearest neighbour.")};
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
            const double cosine = cosineBetween(before[i], after[i]);
            ++m_count;
            m_sum += cosine;
            m_least = std::min(m_least, cosine);
        }
        keep(before, after);
        for (std::size_t end = 0; expected.rank() == 3 && end < m_endSums.size(); ++end) {
            const Pooling token{
                .modes = {end == 0 ? PoolingMode::FirstToken : PoolingMode::LastToken}};
            const Vectors wanted = pooledVectors(expected, observation.feed, token);
            const Vectors got = pooledVectors(actual, observation.feed, token);
            for (std::size_t i = 0; i < wanted.size(); ++i)
                m_endSums.at(end) += 1 - cosineBetween(wanted[i], got[i]);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const EmbeddingMetric&>(later);
        m_count += other.m_count;
        m_sum += other.m_sum;
        m_least = std::min(m_least, other.m_least);
        m_endSums = {m_endSums[0] + other.m_endSums[0], m_endSums[1] + other.m_endSums[1]};
        keep(other.m_vectors[0], other.m_vectors[1]);
    }

    void score(Comparison& result) const override
    {
        if (m_count == 0)
            return;
        const double mean = m_sum / m_count;
        TaskResult& task = result.task;
        task.details = {{"cosine_mean", mean}, {"cosine_min", m_least}};
        task.headline = "cosine " + formatFixed(mean, 4);
        task.figures[Figure::Cosine] = mean;
        task.loss = 1 - mean;
        constexpr Limits limitsOfWorst{.good = 0.98, .fair = 0.9};
        task.checks.push_back(
            {.grade = std::max(infoOf(Figure::Cosine).limits.gradeOf(mean),
                               limitsOfWorst.gradeOf(m_least)),
             .sentence =
                 concat("The embeddings have a cosine of ", formatFixed(mean, 5),
                        " with the float model's, and of ", formatFixed(m_least, 5), " at least."),
             .isLeading = true});
        // Where the folder states no pooling, one of these tokens may stand for the whole text. A
        // single token is noisier than a mean.
        constexpr Limits limitsOfToken{.good = 0.95, .fair = 0.85};
        for (std::size_t end = 0; !m_task.pooling.isStated && end < m_endSums.size(); ++end) {
            if (const double cosine = 1 - (m_endSums.at(end) / m_count); cosine < 1)
                task.checks.push_back(
                    {.grade = limitsOfToken.gradeOf(cosine),
                     .sentence = concat("The vectors of the ", end == 0 ? "first" : "last",
                                        " token have a cosine of ", formatFixed(cosine, 4), '.')});
        }
        if (m_vectors[0].size() > 2)
            task.checks.push_back(checkNeighbours(m_vectors[0], m_vectors[1]));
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
    void keep(const Vectors& before, const Vectors& after)
    {
        // A longer vector is a map of features, which nobody searches with.
        constexpr std::size_t longest = 8192;
        for (std::size_t i = 0; i < before.size() && m_vectors[0].size() < mostSearched; ++i) {
            if (before[i].size() <= longest
                && (m_vectors[0].empty() || before[i].size() == m_vectors[0].front().size())) {
                m_vectors[0].push_back(before[i]);
                m_vectors[1].push_back(after[i]);
            }
        }
    }

    const TaskSpec& m_task;
    double m_count = 0;
    double m_sum = 0;
    double m_least = 1;
    std::array<double, 2> m_endSums{}; ///< Of one less the cosine, at the first and the last token.
    FloatAndQuantized<Vectors> m_vectors;
};

} // namespace

std::unique_ptr<Metric> makeEmbeddingMetric(const TaskSpec& task)
{
    return std::make_unique<EmbeddingMetric>(task);
}

} // namespace quantscope
