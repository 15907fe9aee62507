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

    [[nodiscard]] Comparison result(const SampleSource& source) const;

    /// What the float model has answered for the feed's first sample, as sentences.
    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const;

private:
    void keepTheWorst();

    const TaskSpec& m_task;
    std::vector<std::unique_ptr<Metric>>
        m_metrics; ///< A later one overrules the verdict of those before it.
    std::size_t m_samples = 0;
    std::vector<SampleResult> m_worst;
};

} // namespace quantscope
