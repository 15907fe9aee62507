#pragma once

#include "engine/diagnose/findings.h"
#include "engine/diagnose/measured_recipe.h"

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
};

/// Which layers lose a recipe's accuracy, and why.
struct Diagnosis {
    /// Only the most harmful are searched for causes, and left in float part by part.
    static constexpr std::size_t layersExamined = 8;

    /// Of a deeper model, only the worst `layersScreened` are measured, unless all are asked for.
    static constexpr std::size_t mostLayersInFull = 64;
    static constexpr std::size_t layersScreened = 16;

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
};

struct DiagnosisLimits {
    std::optional<double> budgetSeconds;
    bool coversAllLayers = false; ///< Which takes time by the square of the model's depth.
};

/// `onUpdate` gets the diagnosis as it grows. Throws unless the workspace can evaluate.
[[nodiscard]] Diagnosis diagnoseWithin(const DiagnosisLimits& limits, const Workspace& workspace,
                                       const Recipe& recipe, const Job& job = {},
                                       const std::function<void(const Diagnosis&)>& onUpdate = {});

/// The same, of all layers and with no budget.
[[nodiscard]] Diagnosis diagnose(const Workspace& workspace, const Recipe& recipe,
                                 const Job& job = {},
                                 const std::function<void(const Diagnosis&)>& onUpdate = {});

/// For each of a model's `layers`: its share, from 0 to 1, of the harm that all layers do one at a
/// time. Harm is the task's loss, or else the noise of the worst output. It is unset for a layer
/// that has not been measured.
[[nodiscard]] std::vector<std::optional<double>> harmShares(const Diagnosis& diagnosis,
                                                            std::size_t layers);

/// The remedy that gains most, and if that is slower, the best that keeps the recipe's speed.
[[nodiscard]] std::vector<const MeasuredRecipe*> leadingRemedies(const Diagnosis& diagnosis);

/// A sentence with what one of its remedies gains, and what it costs in speed.
[[nodiscard]] std::string describeRemedy(const Diagnosis& diagnosis, const MeasuredRecipe& remedy);

/// Sentences that sum up a finished diagnosis.
[[nodiscard]] std::string verdictOn(const Diagnosis& diagnosis);

} // namespace quantscope
