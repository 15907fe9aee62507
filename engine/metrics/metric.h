#pragma once

#include "engine/metrics/comparison.h"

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

    /// Writes the metric's figures into `result`, whose `samples` and `hasLabels` are set.
    virtual void score(Comparison& result) const = 0;

    /// A figure that is 0 for a perfect match, and that searches can add up over layers.
    [[nodiscard]] virtual double loss() const = 0;
};

/// Compares every output element by element. It gives the SQNR and the cosine of each output.
[[nodiscard]] std::unique_ptr<Metric> makeSignalMetric(const std::vector<std::string>& outputs);

/// Compares the highest class score of the first output, and with labels gives top-1.
[[nodiscard]] std::unique_ptr<Metric> makeClassificationMetric(
    const std::vector<std::string>& outputs);

} // namespace quantscope
