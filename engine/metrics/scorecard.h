#pragma once

#include "engine/metrics/metric.h"

namespace quantscope {

/// Runs every metric over batches of outputs, and remembers the samples that fared worst.
class Scorecard {
public:
    /// Creates an empty scorecard. `task` must outlive it.
    explicit Scorecard(const TaskSpec& task);

    /// Creates the scorecard of one batch.
    Scorecard(const TaskSpec& task, const Observation& observation);

    /// `later` is for the batches that follow.
    void merge(const Scorecard& later);

    [[nodiscard]] bool isEmpty() const { return m_scores.empty(); }
    [[nodiscard]] Comparison result(const SampleSource& source) const;

    /// What the float model has answered for the feed's first sample, as sentences.
    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const;

    /// The numbers of the worst samples, by their changed answers and then by their SQNR, and of
    /// some around the median SQNR. Each comes with whether it is one of the latter.
    [[nodiscard]] std::vector<std::pair<std::size_t, bool>> samplesToShow() const;

    /// Both models' answers for one sample of a batch.
    [[nodiscard]] static SampleAnswer illustrate(const TaskSpec& task, const Observation& batch,
                                                 std::size_t sample);

private:
    struct SampleScore {
        double changedShare;
        double sqnrDb;
    };

    void keepTheWorst();

    const TaskSpec& m_task;
    std::vector<std::unique_ptr<Metric>> m_metrics;
    std::vector<SampleScore> m_scores; ///< One for each sample so far.
    std::vector<SampleResult> m_worst;
};

} // namespace quantscope
