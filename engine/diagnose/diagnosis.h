#pragma once

#include "engine/diagnose/findings.h"

namespace quantscope {

struct LayerDiagnosis {
    std::size_t layer = 0; ///< Its place in the model's list.
    std::string id;
    Harm alone;                  ///< With it quantized, and no other.
    Harm without;                ///< With it in float, and the others quantized.
    std::optional<Sqnr> builtUp; ///< At its output, in the whole quantized model.
    std::vector<Finding> findings;
    TaskResult task; ///< With it quantized, and no other.

    /// Alone, with the next wider formats. Measured for the worst layer, if it has no findings.
    std::optional<Sqnr> withMoreBits;

    Harm predicted; ///< As `alone`. The other figures are measured, and only for the worst layers.
    std::string result; ///< The value that `Harm::result` is of; empty if it has none.
    double loss = 0;    ///< What the layers are ranked by. It is measured where `alone` is.
};

/// Which layers lose a recipe's accuracy, and why.
struct Diagnosis {
    /// So many of the most harmful by prediction are run alone, and searched for causes.
    static constexpr std::size_t layersExamined = 5;

    Comparison proof;                   ///< As `evaluate()` gives them.
    std::size_t samples = 0;            ///< The number that the other figures are from.
    Sqnr overall;                       ///< Of the whole quantized model, on those.
    std::vector<LayerDiagnosis> layers; ///< The quantized ones, the most harmful alone first.
    Verdict verdict;                    ///< On the whole export, which is not timed.

    std::optional<double> speed; ///< Of the recipe, as a multiple of float's.

    /// Changes to the whole recipe that were measured to help, on the same samples as `overall`.
    /// The one that gains most is first.
    std::vector<MeasuredRecipe> remedies;
    bool isCutShort = false;   ///< By the budget.
    std::string oldestRuntime; ///< As in Outcome.
    Prediction prediction;     ///< It comes right after the proof.
};

struct DiagnosisLimits {
    std::optional<double> budgetSeconds;
    bool coversAllLayers =
        false; ///< Whether each is run alone, which takes time by the square of the model's depth.
};

/// `onUpdate` gets the diagnosis as it grows. Throws unless the workspace can evaluate.
[[nodiscard]] Diagnosis diagnoseWithin(const DiagnosisLimits& limits, const Workspace& workspace,
                                       const Recipe& recipe, const Job& job = {},
                                       const std::function<void(const Diagnosis&)>& onUpdate = {});

/// The same, of all layers and with no budget.
[[nodiscard]] Diagnosis diagnose(const Workspace& workspace, const Recipe& recipe,
                                 const Job& job = {},
                                 const std::function<void(const Diagnosis&)>& onUpdate = {});

/// The remedy that gains most, and if that is slower, the best that keeps the recipe's speed.
[[nodiscard]] std::vector<const MeasuredRecipe*> leadingRemedies(const Diagnosis& diagnosis);

/// A sentence with what one of its remedies gains, and what it costs in speed.
[[nodiscard]] std::string describeRemedy(const Diagnosis& diagnosis, const MeasuredRecipe& remedy);

/// Sentences that sum up a finished diagnosis.
/// A layer goes by its id, unless `nameOfLayer` is given.
[[nodiscard]] std::string verdictOn(
    const Diagnosis& diagnosis,
    const std::function<std::string(std::size_t layer)>& nameOfLayer = {});

} // namespace quantscope
