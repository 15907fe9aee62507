#pragma once

#include "engine/metrics/metric.h"

namespace quantscope {

/// Runs every metric over batches of outputs, and remembers the samples that fared worst.
class Scorecard {
public:
    /// Creates an empty scorecard for the given outputs.
    explicit Scorecard(const std::vector<std::string>& outputs);

    /// Creates the scorecard of one batch.
    Scorecard(const std::vector<std::string>& outputs, const Observation& observation);

    /// `later` is for the batches that follow.
    void merge(const Scorecard& later);

    [[nodiscard]] Comparison result(const SampleSource& source) const;

private:
    void keepTheWorst();

    std::vector<std::unique_ptr<Metric>> m_metrics; ///< The first gives the loss.
    std::size_t m_samples = 0;
    std::vector<SampleResult> m_worst;
};

} // namespace quantscope
