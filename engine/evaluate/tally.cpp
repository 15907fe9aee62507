#include "engine/evaluate/tally.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr std::size_t worstSamplesKept = 8;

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

/// One sample's part of `value`; all of it where the first axis is not the batch.
Tensor partOf(const Tensor& value, const Feed& feed, std::size_t sample)
{
    const bool isBatch =
        value.rank() > 0 && std::cmp_equal(value.shape().front(), feed.samples + feed.padding);
    return isBatch ? value.rows(sample, 1) : value;
}

} // namespace

Tally::Tally(const std::vector<std::string>& outputs)
{
    for (const std::string& name : outputs)
        m_outputs.push_back({name, {}});
}

Tally::Tally(const std::vector<std::string>& outputs, const Feed& feed,
             const std::vector<Tensor>& expected, const std::vector<Tensor>& actual)
    : m_samples(feed.samples)
{
    for (std::size_t i = 0; i < outputs.size(); ++i)
        m_outputs.push_back({outputs[i], {expected[i], actual[i], feed}});
    addSamples(feed, expected, actual);
    addAnswers(feed, expected.front(), actual.front());
    keepTheWorst();
}

void Tally::addSamples(const Feed& feed, const std::vector<Tensor>& expected,
                       const std::vector<Tensor>& actual)
{
    for (std::size_t sample = 0; sample < feed.samples; ++sample) {
        SampleResult result{.index = sample,
                            .name = sample < feed.names.size() ? feed.names[sample] : ""};
        for (std::size_t i = 0; i < expected.size(); ++i) {
            const Agreement agreement = feed.samples == 1
                ? m_outputs[i].agreement
                : Agreement(partOf(expected[i], feed, sample), partOf(actual[i], feed, sample), {});
            if (agreement.sqnr().rank() < result.sqnr.rank()
                && agreement.sqnr().status != Sqnr::Status::NoSignal)
                result.sqnr = agreement.sqnr();
        }
        for (const NamedTensor& input : feed.inputs)
            result.inputs.push_back(partOf(input.tensor, feed, sample));
        m_worst.push_back(std::move(result));
    }
}

void Tally::addAnswers(const Feed& feed, const Tensor& expected, const Tensor& actual)
{
    const bool hasLabels = !feed.labels.empty();
    const std::size_t rows = hasLabels ? feed.labels.size() : feed.samples;
    const Tensor scores = withoutPadding(expected, feed);
    m_hasClasses = holdsClassScores(scores, rows) && expected.shape() == actual.shape();
    if (hasLabels)
        m_obstacle = whyNotScorable(m_outputs.front().name, expected, m_hasClasses, feed);
    if (!m_hasClasses)
        return;
    const std::vector<std::int64_t> before = topClasses(scores, rows);
    const std::vector<std::int64_t> after = topClasses(withoutPadding(actual, feed), rows);
    for (std::size_t i = 0; i < rows; ++i) {
        const bool wasRight = hasLabels && before[i] == feed.labels[i];
        const bool isRight = hasLabels && after[i] == feed.labels[i];
        const auto one = [](bool holds) { return static_cast<std::size_t>(holds); };
        m_answers.merge({1, one(before[i] == after[i]), one(wasRight), one(wasRight && !isRight),
                         one(isRight && !wasRight)});
        if (rows == feed.samples) {
            m_worst[i].classes = {before[i], after[i]};
            m_worst[i].label = hasLabels ? std::optional(feed.labels[i]) : std::nullopt;
        }
    }
}

void Tally::keepTheWorst()
{
    std::erase_if(m_worst, [](const SampleResult& sample) {
        return sample.sqnr.status == Sqnr::Status::Exact;
    });
    std::ranges::stable_sort(m_worst, {},
                             [](const SampleResult& each) { return each.sqnr.rank(); });
    m_worst.resize(std::min(m_worst.size(), worstSamplesKept));
}

void Tally::merge(const Tally& later)
{
    for (std::size_t i = 0; i < m_outputs.size(); ++i)
        m_outputs[i].agreement.merge(later.m_outputs[i].agreement);
    for (const SampleResult& sample : later.m_worst)
        m_worst.emplace_back(sample).index += m_samples;
    keepTheWorst();
    m_samples += later.m_samples;
    m_answers.merge(later.m_answers);
    m_hasClasses = m_hasClasses && later.m_hasClasses;
    m_obstacle = m_obstacle.empty() ? later.m_obstacle : m_obstacle;
}

Comparison Tally::result(const SampleSource& source) const
{
    Comparison result{.samples = source.sampleCount(),
                      .outputs = m_outputs,
                      .hasLabels = source.hasLabels(),
                      .whyNoTop1 = m_obstacle,
                      .worstSamples = m_worst};
    if (m_hasClasses && m_answers.count > 0)
        result.answers = m_answers;
    if (!m_obstacle.empty())
        return result;
    if (result.answers && source.hasLabels())
        result.top1 = {m_answers.percent(m_answers.floatRight),
                       m_answers.percent(m_answers.quantizedRight()),
                       m_answers.broken >= m_answers.mended
                           ? m_answers.percent(m_answers.broken - m_answers.mended)
                           : -m_answers.percent(m_answers.mended - m_answers.broken)};
    else
        result.whyNoTop1 =
            source.hasLabels() ? "the model has no float output" : "the data has no labels";
    return result;
}

std::vector<std::string> floatOutputs(const Model& model, const Session& session)
{
    std::vector<std::string> names;
    for (const ValueInfo& output : model.graph().outputs) {
        if (isFloating(session.outputType(output.name)))
            names.push_back(output.name);
    }
    return names;
}

} // namespace quantscope
