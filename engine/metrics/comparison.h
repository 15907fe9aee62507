#pragma once

#include "engine/metrics/agreement.h"
#include "engine/metrics/answers.h"
#include "engine/model/model.h"
#include "engine/runtime/state.h"

namespace quantscope {

struct NamedAgreement {
    std::string name;
    Agreement agreement;
};

/// Shares of right answers, in percent.
struct Top1 {
    double floatModel = 0;
    double quantized = 0;
    double drop = 0; ///< In points; from the counts, so that 3 in 1,000 is exactly 0.3.
};

/// How one sample fares.
struct SampleResult {
    std::size_t index = 0;
    std::string name; ///< Its file, where each sample has one.
    Sqnr sqnr;        ///< Of its worst output.
    std::optional<std::pair<std::int64_t, std::int64_t>> classes; ///< Float, and quantized.
    std::optional<std::int64_t> label;
    std::vector<Tensor> inputs;
};

/// A quantized model's outputs against the float model's.
struct Comparison {
    std::size_t samples = 0;
    std::vector<NamedAgreement> outputs; ///< The float outputs, in the model's order.
    bool hasLabels = false;
    std::optional<Top1> top1;                  ///< By the first float output.
    std::string whyNoTop1;                     ///< A clause, where `top1` is unset.
    Execution execution = Execution::Deployed; ///< Of the quantized model.
    std::optional<Answers> answers;            ///< Where the first float output is class scores.
    std::vector<SampleResult> worstSamples;    ///< A few, the worst first.
    bool onOwnState = false;

    /// How far the outputs are from float, by the leading Metric. The losses that separate changes
    /// to a model cause add up, roughly, to the loss of making them all.
    double loss = 0;

    /// Unset where the model has no float output.
    [[nodiscard]] std::optional<Sqnr> worstSqnr() const;
};

/// A value of the float model, and the one that stands for it in the quantized model.
struct ValuePair {
    std::string label;
    std::string inFloat;
    std::string inQuantized;
};

struct Thresholds {
    std::optional<double> minSqnrDb;
    std::optional<double> maxDrop;
};

/// A sentence for each threshold that is missed. Throws if one cannot be judged.
[[nodiscard]] std::vector<std::string> missedThresholds(const Comparison& comparison,
                                                        const Thresholds& thresholds);

} // namespace quantscope
