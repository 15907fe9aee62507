#include "engine/metrics/scorecard.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t worstSamplesKept = 8;

/// Null for a task that has no metric of its own, or whose outputs cannot be decoded.
std::unique_ptr<Metric> metricOf(const TaskSpec& task)
{
    switch (task.kind) {
    case TaskKind::Embedding:
        return makeEmbeddingMetric(task);
    case TaskKind::Language:
        return makeLanguageMetric(task);
    case TaskKind::Detection:
        return task.boxes ? makeDetectionMetric(task) : nullptr;
    case TaskKind::Segmentation:
        return makeSegmentationMetric(task);
    case TaskKind::Image:
        return makeImageMetric(task);
    default:
        return nullptr;
    }
}

} // namespace

Scorecard::Scorecard(const TaskSpec& task)
    : m_task(task)
{
    m_metrics.push_back(makeSignalMetric(task));
    m_metrics.push_back(makeDiscreteMetric(task));
    if (task.countsAnswers)
        m_metrics.push_back(makeClassificationMetric(task));
    if (std::unique_ptr<Metric> own = metricOf(task))
        m_metrics.push_back(std::move(own));
}

Scorecard::Scorecard(const TaskSpec& task, const Observation& observation)
    : Scorecard(task)
{
    const Feed& feed = observation.feed;
    m_samples = feed.samples;
    for (std::size_t sample = 0; sample < feed.samples; ++sample) {
        SampleResult result{.index = sample,
                            .name = sample < feed.names.size() ? feed.names[sample] : ""};
        for (const NamedTensor& input : feed.inputs)
            result.inputs.push_back(samplePart(input.tensor, feed, sample));
        m_worst.push_back(std::move(result));
    }
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->add(observation, m_worst);
    keepTheWorst();
}

void Scorecard::keepTheWorst()
{
    std::erase_if(m_worst, [](const SampleResult& sample) {
        return sample.sqnr.status == Sqnr::Status::Exact;
    });
    std::ranges::stable_sort(m_worst, {},
                             [](const SampleResult& each) { return each.sqnr.rank(); });
    m_worst.resize(std::min(m_worst.size(), worstSamplesKept));
}

void Scorecard::merge(const Scorecard& later)
{
    for (std::size_t i = 0; i < m_metrics.size(); ++i)
        m_metrics[i]->merge(*later.m_metrics[i]);
    for (const SampleResult& sample : later.m_worst)
        m_worst.emplace_back(sample).index += m_samples;
    keepTheWorst();
    m_samples += later.m_samples;
}

Comparison Scorecard::result(const SampleSource& source) const
{
    Comparison result{.samples = source.sampleCount(),
                      .hasLabels = source.hasLabels(),
                      .whyNoTop1 = source.hasLabels() ? "the model has no float output"
                                                      : "the data has no labels",
                      .worstSamples = m_worst,
                      .task = {.kind = m_task.kind, .note = m_task.note},
                      .isFromNoise = source.isRandom()};
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->score(result);
    for (const auto& [name, agreement] : result.outputs) {
        if (agreement.sqnr().status == Sqnr::Status::NonFinite && !agreement.isConstant())
            result.task.quality = {
                Grade::Poor, concat("The output ", inQuotes(name), " holds NaN or infinity.")};
    }
    if (!result.task.quality)
        result.task.quality = {Grade::Fair,
                               "The model has no output by which its quality could be measured."};
    return result;
}

std::string Scorecard::describeAnswer(const Feed& feed, const std::vector<Tensor>& outputs) const
{
    std::string text;
    for (auto metric = m_metrics.rbegin();
         text.empty() && !outputs.empty() && metric != m_metrics.rend(); ++metric)
        text = (*metric)->describeAnswer(feed, outputs);
    return m_task.note.empty() ? text : concat(text, ' ', m_task.note);
}

} // namespace quantscope
