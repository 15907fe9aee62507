#include "engine/metrics/scorecard.h"
#include "engine/data/derived_source.h"
#include "engine/metrics/generation_metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

constexpr std::size_t worstSamplesKept = 8;
constexpr std::size_t typicalSamplesShown = 6;
constexpr std::size_t mostOutputsShown = 16;

/// Null for a task that has no metric of its own, or whose outputs cannot be decoded.
std::unique_ptr<Metric> metricOf(const TaskSpec& task)
{
    switch (task.kind) {
    case TaskKind::Embedding:
        return makeEmbeddingMetric(task, task.lead);
    case TaskKind::Language:
        return makeLanguageMetric(task);
    case TaskKind::Detection:
        return task.boxes ? makeDetectionMetric(task) : nullptr;
    case TaskKind::Segmentation:
        return makeSegmentationMetric(task);
    case TaskKind::Image:
        return makeImageMetric(task);
    case TaskKind::Generation:
        return makeGenerationMetric(task);
    case TaskKind::Transcription:
        return makeTranscriptionMetric(task);
    default:
        return nullptr;
    }
}

void addMetricsOfOutput(const TaskSpec& task, std::size_t place,
                        std::vector<std::unique_ptr<Metric>>& metrics)
{
    const ScoredOutput& output = task.outputs[place];
    const bool isLead = place == task.lead;
    if (output.scores != Scores::None && (!isLead || task.leadsWithClasses()))
        metrics.push_back(makeClassMetric(task, place));
    if (!output.isFloat || output.isConstant || output.isRanking)
        return;
    metrics.push_back(makeVariationMetric(task, place));
    if (task.boxes)
        metrics.push_back(makeBoxExtrasMetric(task, place));
    else if (output.coverage != Coverage::Whole)
        metrics.push_back(makeOffsetMetric(task, place));
    if (output.isInUnit && !task.boxes)
        metrics.push_back(makeSoftValueMetric(task, place));
    if (output.possibleScores != Scores::None)
        metrics.push_back(makePossibleClassMetric(task, place));
    if (task.kind != TaskKind::Embedding || output.coverage != Coverage::Whole)
        return;
    if (!isLead)
        metrics.push_back(makeEmbeddingMetric(task, place));
    // Where the folder states no pooling, one of these tokens may stand for the whole text.
    for (const PoolingMode token : {PoolingMode::FirstToken, PoolingMode::LastToken}) {
        if (isLead && !task.pooling.isStated)
            metrics.push_back(makeEmbeddingMetric(task, place, token));
    }
}

/// The sample's words, if it has any and the tokenizer is known.
std::string textOf(const Feed& feed, const TaskSpec& task)
{
    const Tensor* tokens = findInput(feed.inputs, InputRole::Tokens);
    if (tokens == nullptr || !task.tokenText || task.hearsSpeech)
        return {};
    const std::vector<std::int64_t> ids = toVector<std::int64_t>(*tokens);
    const std::vector<bool> isText = textPositions(feed, 1, ids.size());
    std::string text;
    for (std::size_t i = 0; i < ids.size(); ++i)
        text += isText[i] ? task.tokenText(ids[i]) : "";
    return std::string(trimmed(text));
}

} // namespace

Scorecard::Scorecard(const TaskSpec& task)
    : m_task(task)
{
    m_metrics.push_back(makeSignalMetric(task));
    if (task.kind != TaskKind::Generation)
        m_metrics.push_back(makeDiscreteMetric(task));
    if (task.countsAnswers)
        m_metrics.push_back(makeTop1Metric(task));
    if (std::unique_ptr<Metric> own = metricOf(task))
        m_metrics.push_back(std::move(own));
    // A language model's logits come first and are many, and its metric leaves nothing of them out.
    for (std::size_t i = isGradedByKl(task.kind) ? 1 : 0; i < task.outputs.size(); ++i)
        addMetricsOfOutput(task, i, m_metrics);
}

Scorecard::Scorecard(const TaskSpec& task, const Observation& observation)
    : Scorecard(task)
{
    const Feed& feed = observation.feed;
    for (std::size_t sample = 0; sample < feed.samples; ++sample) {
        SampleResult result{.index = sample,
                            .name = sample < feed.names.size() ? feed.names[sample] : ""};
        for (const NamedTensor& input : feed.inputs)
            result.inputs.push_back(samplePart(input.tensor, feed, sample));
        m_worst.push_back(std::move(result));
    }
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->add(observation, m_worst);
    for (const SampleResult& sample : m_worst)
        m_scores.push_back({sample.changedShare, sample.sqnr.rank()});
    keepTheWorst();
}

void Scorecard::keepTheWorst()
{
    std::erase_if(m_worst, [](const SampleResult& sample) {
        return sample.sqnr.status == Sqnr::Status::Exact;
    });
    // A text is worth showing only if it has changed.
    std::ranges::stable_sort(m_worst, {}, [](const SampleResult& each) {
        return std::pair(each.texts ? -each.changedShare : 0, each.sqnr.rank());
    });
    m_worst.resize(std::min(m_worst.size(), worstSamplesKept));
}

void Scorecard::merge(const Scorecard& later)
{
    for (std::size_t i = 0; i < m_metrics.size(); ++i)
        m_metrics[i]->merge(*later.m_metrics[i]);
    for (const SampleResult& sample : later.m_worst)
        m_worst.emplace_back(sample).index += m_scores.size();
    keepTheWorst();
    m_scores.insert(m_scores.end(), later.m_scores.begin(), later.m_scores.end());
}

Comparison Scorecard::result(const SampleSource& source) const
{
    Comparison result{.samples = source.sampleCount(),
                      .hasLabels = source.hasLabels(),
                      .whyNoTop1 = source.hasLabels() ? "the model has no float output"
                                                      : "the data has no labels",
                      .worstSamples = m_worst,
                      .task = {.kind = m_task.kind, .note = m_task.note},
                      .isFromNoise = source.isRandom(),
                      .labels = source.labelFacts(),
                      .doubtOfData = whyTooIncomplete(source).value_or("")};
    for (SampleResult& sample : result.worstSamples)
        sample.index = source.placeInData(sample.index);
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->score(result);
    if (!result.labels.whyUnusable.empty()) {
        result.hasLabels = true;
        result.whyNoTop1 = result.labels.whyUnusable;
    }
    return result;
}

std::vector<std::pair<std::size_t, bool>> Scorecard::samplesToShow() const
{
    std::vector<std::size_t> order(m_scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [this](std::size_t sample) {
        return std::pair(-m_scores[sample].changedShare, m_scores[sample].sqnrDb);
    });
    const std::size_t worst = std::min(worstSamplesKept, (order.size() + 1) / 2);
    std::vector<std::pair<std::size_t, bool>> chosen(worst);
    for (std::size_t i = 0; i < worst; ++i)
        chosen[i].first = order[i];

    const std::span rest = std::span(order).subspan(worst);
    std::ranges::stable_sort(rest, {}, [this](std::size_t each) { return m_scores[each].sqnrDb; });
    const std::size_t typical = std::min(typicalSamplesShown, rest.size());
    const std::size_t middle = std::max(order.size() / 2, worst + (typical / 2)) - worst;
    for (const std::size_t sample :
         rest.subspan(std::min(middle - (typical / 2), rest.size() - typical), typical))
        chosen.emplace_back(sample, true);
    return chosen;
}

SampleAnswer Scorecard::illustrate(const TaskSpec& task, const Observation& batch,
                                   std::size_t sample)
{
    const auto partsOf = [&](std::vector<Tensor> tensors) {
        for (Tensor& tensor : tensors)
            tensor = samplePart(tensor, batch.feed, sample);
        return tensors;
    };
    Feed feed{.inputs = batch.feed.inputs, .windowsToFollow = batch.feed.windowsToFollow};
    if (sample < batch.feed.transcripts.size())
        feed.transcripts = {batch.feed.transcripts[sample]};
    for (NamedTensor& input : feed.inputs)
        input.tensor = samplePart(input.tensor, batch.feed, sample).copied();
    const std::span labels(batch.feed.labels);
    const std::size_t each = labels.size() / batch.feed.samples;
    std::ranges::copy(labels.subspan(sample * each, each), std::back_inserter(feed.labels));
    const std::vector<Tensor> expected = partsOf(batch.expected);
    const std::vector<Tensor> actual = partsOf(batch.actual);

    SampleAnswer answer{.text = textOf(feed, task)};
    answer.sample.name = sample < batch.feed.names.size() ? batch.feed.names[sample] : "";
    for (const NamedTensor& input : feed.inputs)
        answer.sample.inputs.push_back(input.tensor);
    for (const std::unique_ptr<Metric>& metric : Scorecard(task).m_metrics) {
        metric->add({feed, expected, actual}, {&answer.sample, 1});
        metric->illustrate({feed, expected, actual}, answer);
    }
    for (std::size_t i = 0; i < expected.size() && i < mostOutputsShown; ++i) {
        const std::size_t output = (task.lead + i) % expected.size();
        answer.outputs.push_back(
            pairOutputs(task.outputs[output].name, expected[output], actual[output]));
    }
    return answer;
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
