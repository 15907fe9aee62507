#pragma once

#include "engine/metrics/sample_answer.h"
#include "engine/metrics/task_spec.h"

#include <algorithm>

namespace quantscope {

/// What the float and the quantized model gave for one batch of inputs.
struct Observation {
    const Feed& feed;
    const std::vector<Tensor>& expected; ///< One tensor for each of the compared outputs.
    const std::vector<Tensor>& actual;
};

/// One way to judge a quantized model's outputs against the float model's.
///
/// Each batch is added to a metric of its own, on any thread, and those are then merged in the
/// order of the batches. So a metric keeps sums and counts, and never the outputs themselves.
class Metric {
public:
    Metric() = default;
    virtual ~Metric() = default;
    Metric(const Metric&) = delete;
    Metric& operator=(const Metric&) = delete;

    /// Adds a batch. `samples` has an entry for each of its samples, which the metric may annotate.
    virtual void add(const Observation& observation, std::span<SampleResult> samples) = 0;

    /// `later` is a metric of the same type, for the batches that follow.
    virtual void merge(const Metric& later) = 0;

    /// Writes the metric's figures and checks into `result`, which has those of the metrics before
    /// it.
    virtual void score(Comparison& result) const = 0;

    /// What the float model has answered for the feed's first sample, as sentences; it may be
    /// empty.
    [[nodiscard]] virtual std::string describeAnswer(const Feed& /*feed*/,
                                                     const std::vector<Tensor>& /*outputs*/) const
    {
        return {};
    }

    /// Adds the task's own view of a batch that holds one sample. Without one, the raw outputs are
    /// shown.
    virtual void illustrate(const Observation& /*observation*/, SampleAnswer& /*answer*/) const {}
};

/// A metric that judges one of the task's outputs.
class OutputMetric : public Metric {
public:
    OutputMetric(const TaskSpec& task, std::size_t place)
        : m_task(task)
        , m_place(place)
    {
    }

protected:
    [[nodiscard]] const TaskSpec& task() const { return m_task; }
    [[nodiscard]] std::size_t place() const { return m_place; }
    [[nodiscard]] const ScoredOutput& output() const { return m_task.outputs[m_place]; }

private:
    const TaskSpec& m_task;
    std::size_t m_place;
};

/// Merges each of `later` into the sums at its place, of which there may be fewer so far.
template <typename Sums>
void mergeByPlace(std::vector<Sums>& sums, const std::vector<Sums>& later)
{
    sums.resize(std::max(sums.size(), later.size()));
    for (std::size_t i = 0; i < later.size(); ++i)
        sums[i].merge(later[i]);
}

/// Returns both models' values of an output, without the rows that pad the batch. Of an output with
/// values for each token, it returns a row for each token that is not padding. Of one with values
/// for the items of a ranked list, it returns a row for each item that both models list.
[[nodiscard]] FloatAndQuantized<Tensor> judgedParts(const Observation& observation,
                                                    const TaskSpec& task, std::size_t output);

// Each takes a task that outlives the metric.

/// Compares the float outputs element by element. It gives their SQNR and cosine, and the loss.
[[nodiscard]] std::unique_ptr<Metric> makeSignalMetric(const TaskSpec& task);

/// Judges a float output against its variation, as a whole and column by column.
[[nodiscard]] std::unique_ptr<Metric> makeVariationMetric(const TaskSpec& task, std::size_t output);

/// Judges a float output under the offsets that the means of columns miss: each sample's own level,
/// a pattern that all samples share, and a few values that dwarf the rest.
[[nodiscard]] std::unique_ptr<Metric> makeOffsetMetric(const TaskSpec& task, std::size_t output);

/// Judges the undecided values of an output that lies between 0 and 1. They may be few, and are
/// lost when it is rounded to either.
[[nodiscard]] std::unique_ptr<Metric> makeSoftValueMetric(const TaskSpec& task, std::size_t output);

/// Looks for a lost class in each way that the output may be decoded: as tags, as classes, and as
/// the two ends of a span. These are guesses, so they give fair at worst.
[[nodiscard]] std::unique_ptr<Metric> makePossibleClassMetric(const TaskSpec& task,
                                                              std::size_t output);

/// Judges what a detector's output says of the objects that it finds, such as their keypoints.
[[nodiscard]] std::unique_ptr<Metric> makeBoxExtrasMetric(const TaskSpec& task, std::size_t output);

/// Judges the lead's embedding. It can also judge one `token` of it, or another output's vectors.
[[nodiscard]] std::unique_ptr<Metric> makeEmbeddingMetric(const TaskSpec& task, std::size_t output,
                                                          std::optional<PoolingMode> token = {});

/// Judges an output of class scores by its answers, its confidence and each of its classes.
[[nodiscard]] std::unique_ptr<Metric> makeClassMetric(const TaskSpec& task, std::size_t output);

/// Counts the equal elements of the outputs that are integers, booleans, text or rankings.
[[nodiscard]] std::unique_ptr<Metric> makeDiscreteMetric(const TaskSpec& task);

/// Counts the lead's highest class scores, and with labels gives top-1. It grades nothing.
[[nodiscard]] std::unique_ptr<Metric> makeTop1Metric(const TaskSpec& task);

[[nodiscard]] std::unique_ptr<Metric> makeLanguageMetric(const TaskSpec& task);
[[nodiscard]] std::unique_ptr<Metric> makeDetectionMetric(const TaskSpec& task);
[[nodiscard]] std::unique_ptr<Metric> makeSegmentationMetric(const TaskSpec& task);
[[nodiscard]] std::unique_ptr<Metric> makeImageMetric(const TaskSpec& task);
[[nodiscard]] std::unique_ptr<Metric> makeTranscriptionMetric(const TaskSpec& task);

/// `part` of `whole`, which is not 0.
[[nodiscard]] inline double percentOf(std::size_t part, std::size_t whole)
{
    return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

} // namespace quantscope
