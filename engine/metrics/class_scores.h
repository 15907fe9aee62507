#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task_spec.h"

#include <algorithm>

namespace quantscope {

/// How many answers an output without padding holds: one for each label, or else for each row of a
/// matrix or each token of a text, or else for each sample.
[[nodiscard]] inline std::size_t rowsOfScores(const Tensor& scores, const Feed& feed)
{
    if (!feed.labels.empty())
        return feed.labels.size();
    const bool isRows = (scores.rank() == 2 || scores.rank() == 3) && scores.size() > 0
        && scores.shape().back() > 1;
    return isRows ? scores.size() / scores.shape().back() : feed.samples;
}

/// Whether `scores` is `rows` rows of two or more class scores.
[[nodiscard]] inline bool holdsClassScores(const Tensor& scores, std::size_t rows)
{
    const std::size_t classes = scores.size() / rows;
    return classes >= 2 && scores.size() % rows == 0
        && std::ranges::count(scores.shape(), static_cast<std::int64_t>(classes)) > 0;
}

/// An output of one batch, as a row of class scores for each answer.
class ScoreRows {
public:
    ScoreRows(const Tensor& output, const Feed& feed, const ScoredOutput& spec);

    /// The rows that are not padding. There are none if the output is not class scores.
    [[nodiscard]] const std::vector<std::size_t>& counted() const { return m_counted; }

    /// Returns the class with the highest score, or -1 if that is NaN.
    [[nodiscard]] std::int64_t top(std::size_t row) const;
    [[nodiscard]] std::vector<double> chances(std::size_t row) const;

private:
    Scores m_kind;
    std::vector<double> m_values;
    std::size_t m_classes = 0;
    std::vector<std::size_t> m_counted;
};

} // namespace quantscope
