#pragma once

#include "engine/evaluate/comparison.h"

namespace quantscope {

/// Adds feeds up to a Comparison.
class Tally {
public:
    /// Of no feeds, for these outputs.
    explicit Tally(const std::vector<std::string>& outputs);

    /// Of one feed: what the float and the quantized model gave for each output.
    Tally(const std::vector<std::string>& outputs, const Feed& feed,
          const std::vector<Tensor>& expected, const std::vector<Tensor>& actual);

    /// `later` is of the feeds that follow.
    void merge(const Tally& later);

    [[nodiscard]] Comparison result(const SampleSource& source) const;

private:
    void addSamples(const Feed& feed, const std::vector<Tensor>& expected,
                    const std::vector<Tensor>& actual);
    void addAnswers(const Feed& feed, const Tensor& expected, const Tensor& actual);
    void keepTheWorst();

    std::vector<NamedAgreement> m_outputs;
    std::size_t m_samples = 0;
    std::vector<SampleResult> m_worst;
    Answers m_answers;
    bool m_hasClasses = true;
    std::string m_obstacle; ///< To scoring against the labels.
};

/// The names of the outputs that are compared: those of a floating-point type.
[[nodiscard]] std::vector<std::string> floatOutputs(const Model& model, const Session& session);

} // namespace quantscope
