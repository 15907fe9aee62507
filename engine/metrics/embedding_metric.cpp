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
Check checkNeighbours(const FloatAndQuantized<Vectors>& vectors, const std::string& what)
{
    const auto& [before, after] = vectors;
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
            .sentence = concat("Of ", before.size(), ' ', what, ", ", kept,
                               " keep their nearest neighbour.")};
}

/// The embedding itself, or other vectors that may be used as one.
class EmbeddingMetric final : public Metric {
public:
    EmbeddingMetric(const TaskSpec& task, std::size_t output, std::optional<PoolingMode> token)
        : m_task(task)
        , m_place(output)
        , m_token(token)
        , m_pooling(token ? Pooling{.modes = {*token}} : task.pooling)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const Tensor& expected = observation.expected[m_place];
        const Tensor& actual = observation.actual[m_place];
        if (expected.shape() != actual.shape()
            || (!isLead() && expected.rank() != (m_token ? 3 : 2)))
            return;
        const Vectors before = pooledVectors(expected, observation.feed, m_pooling);
        const Vectors after = pooledVectors(actual, observation.feed, m_pooling);
        for (std::size_t i = 0; i < before.size(); ++i) {
            const double cosine = cosineBetween(before[i], after[i]);
            ++m_count;
            m_sum += cosine;
            m_least = std::min(m_least, cosine);
        }
        keep(before, after);
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const EmbeddingMetric&>(later);
        m_count += other.m_count;
        m_sum += other.m_sum;
        m_least = std::min(m_least, other.m_least);
        keep(other.m_vectors[0], other.m_vectors[1]);
    }

    void score(Comparison& result) const override
    {
        if (m_count == 0)
            return;
        const double mean = m_sum / m_count;
        TaskResult& task = result.task;
        if (!isLead()) {
            addChecksBesideLead(mean, task.checks);
            return;
        }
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
        if (m_vectors[0].size() > 2)
            task.checks.push_back(checkNeighbours(m_vectors, "embeddings"));
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const Vectors vectors =
            isLead() ? pooledVectors(outputs[m_place], feed, m_pooling) : Vectors();
        return vectors.empty()
            ? ""
            : concat("It gives an embedding of ", countOf(vectors.front().size(), "number"), '.');
    }

private:
    [[nodiscard]] bool isLead() const { return m_place == m_task.lead && !m_token; }

    void addChecksBesideLead(double cosine, std::vector<Check>& checks) const
    {
        const char* end = m_token == PoolingMode::FirstToken ? "first" : "last";
        const std::string vectors = m_token
            ? concat("vectors of the ", end, " token")
            : "vectors in " + inQuotes(m_task.outputs[m_place].name);
        // A single token is noisier than a mean, and a pooler reads a single token too.
        constexpr Limits limits{.good = 0.95, .fair = 0.85};
        checks.push_back({.grade = limits.gradeOf(cosine),
                          .sentence = concat("The ", vectors, " have a cosine of ",
                                             formatFixed(cosine, 4), '.')});
        if (m_vectors[0].size() < 3)
            return;
        // It is only a guess that anyone searches with them.
        checks.push_back(checkNeighbours(m_vectors, vectors));
        checks.back().grade = std::min(checks.back().grade, Grade::Fair);
    }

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
    std::size_t m_place;
    std::optional<PoolingMode> m_token;
    Pooling m_pooling;
    double m_count = 0;
    double m_sum = 0;
    double m_least = 1;
    FloatAndQuantized<Vectors> m_vectors;
};

} // namespace

std::unique_ptr<Metric> makeEmbeddingMetric(const TaskSpec& task, std::size_t output,
                                            std::optional<PoolingMode> token)
{
    return std::make_unique<EmbeddingMetric>(task, output, token);
}

} // namespace quantscope
