#pragma once

#include "engine/plan/quantizers.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// Predicted noise, as a share of the signal, in each measure of a Sensitivity. The noises of
/// quantizers add up.
struct Noise {
    std::array<double, Sensitivity::measureCount> measures{};

    Noise& operator+=(const Noise& other);

    /// Of the worst output.
    [[nodiscard]] Sqnr sqnr() const;
    /// The sum over the outputs, as in `Comparison::loss`.
    [[nodiscard]] double ofOutputs() const;
    /// See `Sensitivity::taskMeasure`. It is 0 where there is no such loss.
    [[nodiscard]] double ofTask() const { return measures.back(); }
};

/// What that noise means for the task, with the keys and the headline that a run has.
[[nodiscard]] TaskResult predictedTask(TaskKind kind, const Noise& noise);

struct QuantizerHarm {
    std::size_t layer = 0; ///< Its place in the model's list. Of several readers, the first.
    QuantizerKind kind = QuantizerKind::Weights;
    std::string tensor;
    Scheme scheme;
    std::optional<Noise> noise; ///< With it alone. Unset if the data never runs its layer.
    double share = 0; ///< Of the whole harm, from 0 to 1, by the task's loss if it has one.
    std::vector<std::size_t> sharers; ///< `layer`, and any other that reads the same input.
};

/// What a plan is expected to do to a model's answers. It is a first-order estimate, so it
/// overshoots where little signal is left, and it knows nothing of fitted codes.
struct Prediction {
    std::size_t samples = 0;
    TaskKind task = TaskKind::None;
    Noise whole;
    std::vector<QuantizerHarm> quantizers; ///< The most harmful first.
    std::vector<Skipped> notPredicted;     ///< As in Sensitivity.

    struct OfLayer {
        Noise noise; ///< Of its weights, its results, and its part of inputs that it shares.
        std::optional<double> share; ///< Unset if it has no quantizer, or never runs.
    };
    std::vector<OfLayer> layers; ///< One for each of the model's.
};

} // namespace quantscope
