#include "engine/metrics/class_scores.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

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
    explicit ClassificationMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Feed& feed = observation.feed;
        const Tensor& expected = observation.expected[m_task.lead];
        const Tensor& actual = observation.actual[m_task.lead];
        const bool hasLabels = !feed.labels.empty();
        const Tensor scores = withoutPadding(expected, feed);
        const std::size_t rows = rowsOfScores(scores, feed);
        m_hasClasses = holdsClassScores(scores, rows) && expected.shape() == actual.shape();
        if (hasLabels)
            m_obstacle =
                whyNotScorable(m_task.outputs[m_task.lead].name, expected, m_hasClasses, feed);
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
            if (rows != feed.samples || m_task.kind != TaskKind::Classification)
                continue;
            samples[i].classes = {before[i], after[i]};
            samples[i].label = hasLabels ? std::optional(feed.labels[i]) : std::nullopt;
            samples[i].classNames = {m_task.nameOf(before[i]), m_task.nameOf(after[i]),
                                     hasLabels ? m_task.nameOf(feed.labels[i]) : ""};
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
        if (m_obstacle.empty() && result.answers && result.hasLabels)
            result.top1 = {m_answers.percent(m_answers.floatRight),
                           m_answers.percent(m_answers.quantizedRight()),
                           m_answers.broken >= m_answers.mended
                               ? m_answers.percent(m_answers.broken - m_answers.mended)
                               : -m_answers.percent(m_answers.mended - m_answers.broken)};
        else if (m_obstacle.empty())
            result.whyNoTop1 = "the data has no labels";
        if (result.answers && m_task.kind == TaskKind::Classification)
            judge(result.top1, result.task);
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const Tensor scores = withoutPadding(outputs[m_task.lead], feed);
        const std::size_t rows = rowsOfScores(scores, feed);
        if (m_task.kind != TaskKind::Classification || !holdsClassScores(scores, rows))
            return {};
        std::vector<double> chances = toVector<double>(scores);
        chances.resize(chances.size() / rows);
        if (!m_task.isProbabilities) {
            const double greatest = std::ranges::max(chances);
            std::ranges::transform(chances, chances.begin(),
                                   [greatest](double logit) { return std::exp(logit - greatest); });
        }
        const double total =
            m_task.isProbabilities ? 1 : std::accumulate(chances.begin(), chances.end(), 0.0);
        std::vector<std::string> best;
        while (best.size() < std::min<std::size_t>(3, chances.size())) {
            const auto top = std::ranges::max_element(chances);
            best.push_back(concat(m_task.classText(top - chances.begin()), ' ',
                                  formatFixed(100 * std::exchange(*top, -1) / total, 0), '%'));
        }
        return concat("It answers ", listOf(best), '.');
    }

private:
    void judge(const std::optional<Top1>& top1, TaskResult& task) const
    {
        const double agreement = m_answers.percent(m_answers.same);
        task.figures = {{"agreement", agreement}};
        task.agreement = agreement;
        task.headline = concat(formatFixed(agreement, 1), "% agree");
        Verdict verdict{
            gradeBy(agreement >= 96, agreement >= 90),
            concat(formatFixed(agreement, 1), "% of the answers are the float model's")};
        if (top1) {
            task.figures.insert(
                task.figures.end(),
                {{"top1_float", top1->floatModel}, {"top1_quantized", top1->quantized}});
            verdict.grade =
                gradeBy(top1->drop <= 1 && agreement >= 90, top1->drop <= 3 && agreement >= 80);
            verdict.reason += concat(", and top-1 goes from ", formatFixed(top1->floatModel, 2),
                                     "% to ", formatFixed(top1->quantized, 2), '%');
        }
        task.quality = {verdict.grade, verdict.reason + '.'};
    }

    const TaskSpec& m_task;
    Answers m_answers;
    bool m_hasClasses = true;
    std::string m_obstacle; ///< To scoring against the labels.
};

} // namespace

std::unique_ptr<Metric> makeClassificationMetric(const TaskSpec& task)
{
    return std::make_unique<ClassificationMetric>(task);
}

} // namespace quantscope
