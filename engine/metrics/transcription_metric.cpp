#include "engine/metrics/metric.h"
#include "engine/metrics/word_errors.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

class TranscriptionMetric final : public Metric {
public:
    explicit TranscriptionMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Feed& feed = observation.feed;
        for (std::size_t sample = 0; sample < samples.size(); ++sample) {
            const std::string expected = textIn(observation.expected, feed, sample);
            const std::string got = textIn(observation.actual, feed, sample);
            const WordErrorCount count = m_tally.add(feed, expected, got, sample);
            samples[sample].changedShare = std::min(count.percent() / 100, 1.0);
            samples[sample].texts = pairTexts(feed, expected, got, sample);
        }
    }

    void merge(const Metric& later) override
    {
        m_tally.merge(dynamic_cast<const TranscriptionMetric&>(later).m_tally);
    }

    void score(Comparison& result) const override { m_tally.score(result.task); }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const std::string text = textIn(outputs, feed, 0);
        return text.empty() ? "It hears no words." : concat("It hears ", inQuotes(text), '.');
    }

    void illustrate(const Observation& /*observation*/, SampleAnswer& answer) const override
    {
        answer.change = m_tally.againstFloat().describe();
    }

private:
    /// Decodes greedily, which takes the highest score at each step.
    [[nodiscard]] std::string textIn(const std::vector<Tensor>& outputs, const Feed& feed,
                                     std::size_t sample) const
    {
        const Tensor scores =
            convert(samplePart(outputs[m_task.lead], feed, sample), DType::Float32);
        std::vector<std::int64_t> steps;
        for (std::span left = scores.values<float>(); scores.rank() > 0 && !left.empty();) {
            const std::span row = left.first(scores.shape().back());
            steps.push_back(std::ranges::max_element(row) - row.begin());
            left = left.subspan(row.size());
        }
        return m_task.vocabulary.decode(steps);
    }

    const TaskSpec& m_task;
    WordErrorTally m_tally;
};

} // namespace

std::unique_ptr<Metric> makeTranscriptionMetric(const TaskSpec& task)
{
    return std::make_unique<TranscriptionMetric>(task);
}

} // namespace quantscope
