#include "engine/metrics/class_scores.h"

#include "engine/metrics/agreement.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <cmath>
#include <numeric>

namespace quantscope {

ScoreRows::ScoreRows(const Tensor& output, const Feed& feed, const ScoredOutput& spec)
    : m_kind(spec.scores)
{
    const Tensor scores = withoutPadding(output, feed);
    // The labels are those of the first output, so they may not fit another.
    std::size_t rows = rowsOfScores(scores, feed);
    if (!holdsClassScores(scores, rows))
        rows = rowsOfScores(scores, {.samples = feed.samples});
    if (!holdsClassScores(scores, rows))
        return;
    m_values = toVector<double>(scores);
    m_classes = scores.size() / rows;
    const std::vector<bool> isText = spec.tokenAxis == 1
        ? textPositions(feed, scores.shape()[0], scores.shape()[1])
        : std::vector<bool>();
    for (std::size_t row = 0; row < rows; ++row) {
        if (isText.size() != rows || isText[row])
            m_counted.push_back(row);
    }
    // Where the classes are the tokens, as for the start of an answer, padding cannot be chosen.
    for (std::size_t i = 0; isText.size() == m_values.size() && i < isText.size(); ++i) {
        if (!isText[i])
            m_values[i] = m_kind == Scores::Logits ? -HUGE_VAL : 0;
    }
}

std::int64_t ScoreRows::top(std::size_t row) const
{
    const std::span<const double> scores = std::span(m_values).subspan(row * m_classes, m_classes);
    const auto best = std::ranges::max_element(scores);
    return std::isnan(*best) ? -1 : best - scores.begin();
}

std::vector<double> ScoreRows::chances(std::size_t row) const
{
    std::vector<double> all(m_values.begin() + (row * m_classes),
                            m_values.begin() + ((row + 1) * m_classes));
    if (m_kind != Scores::Logits)
        return all;
    const double greatest = std::ranges::max(all);
    for (double& each : all)
        each = std::exp(each - greatest);
    const double total = std::accumulate(all.begin(), all.end(), 0.0);
    for (double& each : all)
        each /= total;
    return all;
}

} // namespace quantscope
