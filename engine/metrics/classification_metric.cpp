#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// Whether `scores` is `rows` rows of two or more class scores.
bool holdsClassScores(const Tensor& scores, std::size_t rows)
{
    const std::size_t classes = scores.size() / rows;
    return classes >= 2 && scores.size() % rows == 0
        && std::ranges::count(scores.shape(), static_cast<std::int64_t>(classes)) > 0;
}

/// For each row; -1 where the best score is NaN.
std::vector<std::int64_t> topClasses(const Tensor& scores, std::size_t rows)
{
    const std::vector<double> all = toVector<double>(scores);
    const std::size_t classes = all.size() / rows;
    std::vector<std::int64_t> top(rows);
    for (std::size_t i = 0; i < rows; ++i) {
        const std::span<const double> row = std::span(all).subspan(i * classes, classes);
        const auto best = std::ranges::max_element(row);
        top[i] = std::isnan(*best) ? -1 : best - row.begin();
    }
    return top;
}

/// As a clause; empty if the labels fit.
std::string whyNotScorable(const std::string& name, const Tensor& expected, bool isScores,
                           const Feed& feed)
{
    const std::size_t classes = withoutPadding(expected, feed).size() / feed.labels.size();
    if (!isScores)
        return concat("the output ", inQuotes(name), ", of shape ", toString(expected.shape()),
                      ", is not one row of class scores for each of ",
                      countOf(feed.labels.size(), "label"),
                      classes == 1 ? ". Labels are class numbers, not one-hot rows" : "");
    for (const std::int64_t label : feed.labels) {
        if (label < 0 || std::cmp_greater_equal(label, classes))
            return concat("a label is ", label, ", but the output ", inQuotes(name),
                          " has the classes 0 to ", classes - 1);
    }
    return {};
}

class ClassificationMetric final : public Metric {
public:
    explicit ClassificationMetric(std::string output)
        : m_output(std::move(output))
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Feed& feed = observation.feed;
        const Tensor& expected = observation.expected.front();
        const Tensor& actual = observation.actual.front();
        const bool hasLabels = !feed.labels.empty();
        const std::size_t rows = hasLabels ? feed.labels.size() : feed.samples;
        const Tensor scores = withoutPadding(expected, feed);
        m_hasClasses = holdsClassScores(scores, rows) && expected.shape() == actual.shape();
        if (hasLabels)
            m_obstacle = whyNotScorable(m_output, expected, m_hasClasses, feed);
        if (!m_hasClasses)
            return;
        const std::vector<std::int64_t> before = topClasses(scores, rows);
        const std::vector<std::int64_t> after = topClasses(withoutPadding(actual, feed), rows);
        for (std::size_t i = 0; i < rows; ++i) {
            const bool wasRight = hasLabels && before[i] == feed.labels[i];
            const bool isRight = hasLabels && after[i] == feed.labels[i];
            const auto one = [](bool holds) { return static_cast<std::size_t>(holds); };
            m_answers.merge({1, one(before[i] == after[i]), one(wasRight),
                             one(wasRight && !isRight), one(isRight && !wasRight)});
            if (rows == feed.samples) {
                samples[i].classes = {before[i], after[i]};
                samples[i].label = hasLabels ? std::optional(feed.labels[i]) : std::nullopt;
            }
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const ClassificationMetric&>(later);
        m_answers.merge(other.m_answers);
        m_hasClasses = m_hasClasses && other.m_hasClasses;
        m_obstacle = m_obstacle.empty() ? other.m_obstacle : m_obstacle;
    }

    void score(Comparison& result) const override
    {
        result.whyNoTop1 = m_obstacle;
        if (m_hasClasses && m_answers.count > 0)
            result.answers = m_answers;
        if (!m_obstacle.empty())
            return;
        if (result.answers && result.hasLabels)
            result.top1 = {m_answers.percent(m_answers.floatRight),
                           m_answers.percent(m_answers.quantizedRight()),
                           m_answers.broken >= m_answers.mended
                               ? m_answers.percent(m_answers.broken - m_answers.mended)
                               : -m_answers.percent(m_answers.mended - m_answers.broken)};
        else
            result.whyNoTop1 =
                result.hasLabels ? "the model has no float output" : "the data has no labels";
    }

    /// The share of the answers that differ from the float model's.
    [[nodiscard]] double loss() const override
    {
        return m_answers.count == 0 ? 0 : m_answers.percent(m_answers.count - m_answers.same) / 100;
    }

private:
    std::string m_output;
    Answers m_answers;
    bool m_hasClasses = true;
    std::string m_obstacle; ///< To scoring against the labels.
};

} // namespace

std::unique_ptr<Metric> makeClassificationMetric(const std::vector<std::string>& outputs)
{
    return std::make_unique<ClassificationMetric>(outputs.empty() ? "" : outputs.front());
}

} // namespace quantscope
