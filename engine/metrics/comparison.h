#pragma once

#include "engine/metrics/agreement.h"
#include "engine/metrics/answers.h"
#include "engine/metrics/task.h"
#include "engine/metrics/text_pair.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"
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
    std::array<std::string, 3> classNames; ///< Float, quantized and the label's; each may be empty.
    /// The share of its answer that has changed: of its classes, boxes, pixels or tokens.
    double changedShare = 0;
    std::optional<TextPair> texts; ///< It is set where the answer is text.
};

/// An output of integers, booleans or text.
struct DiscreteAgreement {
    std::string name;
    std::size_t elements = 0; ///< In the samples whose shapes agree.
    std::size_t same = 0;
    std::size_t unmatchedSamples = 0; ///< The others.
    bool isConstant = false;

    /// Of the elements. With none, it is 100 unless shapes have differed.
    [[nodiscard]] double percent() const;
};

/// What the samples behind some figures were to the calibration of the model that was measured.
enum class Sampling {
    Independent, ///< They are other data, or the model does not depend on any.
    HeldOut,     ///< They are a part of the calibration data that was left out for this.
    Calibration, ///< The model was calibrated on them, which flatters it.
    Confirmed,   ///< The same, but held-out samples have given figures that are as good.
};

/// "independent", "held_out", "calibration" or "confirmed".
[[nodiscard]] std::string_view nameOf(Sampling sampling);
[[nodiscard]] Sampling parseSampling(std::string_view name);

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

    /// The outputs' noise as a share of their power, with a margin for chance. The losses that
    /// separate changes to a model cause add up, roughly, to the loss of making them all.
    double loss = 0;

    std::vector<DiscreteAgreement> discreteOutputs;
    TaskResult task;
    bool isFromNoise = false; ///< Whether the samples are random.
    /// A clause, if the float model's top-1 is so near chance that no drop from it can be judged.
    std::string doubtOfLabels;
    LabelFacts labels;
    /// A clause, if so much of the data could not be read that the rest may not stand for it.
    std::string doubtOfData;
    Sampling sampling = Sampling::Independent;
    RuntimeInfo runtime; ///< It has run both models.

    /// Returns "32 samples", "11 held-out samples" or "4 calibration samples".
    [[nodiscard]] std::string describeSamples() const;

    /// Unset where the model has no float output but constants.
    [[nodiscard]] std::optional<Sqnr> worstSqnr() const;

    /// The same, of what other samples can be expected to give at least.
    [[nodiscard]] std::optional<Sqnr> cautiousSqnr() const;

    /// Whether one or two samples make most of the error, so that others would give quite another
    /// SQNR.
    [[nodiscard]] bool isErratic() const;

    /// What searches lower: the task's own loss if it has one, and otherwise `loss`.
    [[nodiscard]] double taskLoss() const;
};

/// A value of the float model, and the one that stands for it in the quantized model.
struct ValuePair {
    std::string label;
    std::string inFloat;
    std::string inQuantized;
};

} // namespace quantscope
