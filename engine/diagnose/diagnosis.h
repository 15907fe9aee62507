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
};

/// Which layers lose a recipe's accuracy, and why.
struct Diagnosis {
    /// Only the most harmful are searched for causes, and left in float part by part.
    static constexpr std::size_t layersExamined = 8;

    Comparison proof;                   ///< On all of the evaluation data.
    std::size_t samples = 0;            ///< Those of it that the other figures are from.
    Sqnr overall;                       ///< Of the whole quantized model, on those.
    std::vector<LayerDiagnosis> layers; ///< The quantized ones, the most harmful alone first.
    Verdict verdict;                    ///< On the whole export, which is not timed.
};

/// `onUpdate` gets the diagnosis as it grows. Throws unless the workspace can evaluate.
[[nodiscard]] Diagnosis diagnose(const Workspace& workspace, const Recipe& recipe,
                                 const Job& job = {},
                                 const std::function<void(const Diagnosis&)>& onUpdate = {});

/// Sentences that sum up a finished diagnosis.
[[nodiscard]] std::string verdictOn(const Diagnosis& diagnosis);

} // namespace quantscope
