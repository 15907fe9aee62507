#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// What is wanted of a recipe's export, besides its plan.
struct EvaluationRequest {
    /// The bytes, and the oldest runtime. Only a trial is quicker without them, so every other
    /// outcome has them anyway.
    bool size = false;
    /// The figures that new data will bear out. They are left out if there is no data.
    bool quality = false;
    /// The latency against float; without data, on made-up inputs. Unless this is a trial, an
    /// export that cannot be run as it will be deployed is refused.
    bool time = false;
    bool profile = false; ///< The time of each node. It needs `time`.
    bool answers = false; ///< Both models' answers for the worst samples and for typical ones.

    /// Writes the export. Its options then decide what is measured. The file appears only once it
    /// has passed ONNX's checker, and has run without giving NaN.
    std::optional<ExportOptions> file;

    /// Makes this a trial of a search: the export is run once, on the samples of this evaluator,
    /// with no samples held out, no further checks and no timing of a prompt.
    const Evaluator* trialBy = nullptr;

    /// Gets the outcome so far before its quality is measured, and before its nodes are timed.
    std::function<void(const Outcome&)> onPartial;
};

/// Runs the recipe's steps of recovery, builds its export, and measures what is asked for. This is
/// the one way to try a recipe.
[[nodiscard]] Outcome evaluate(const Workspace& given, const Recipe& recipe,
                               const EvaluationRequest& request, const Job& job = {});

/// The same, for a trial of a plan that the workspace has made from other schemes than a recipe's.
[[nodiscard]] Outcome evaluatePlan(const Workspace& workspace, Plan plan,
                                   const EvaluationRequest& request, const Job& job);

/// Why loading the model only to time it would take too much memory or time to do unasked, as
/// sentences.
[[nodiscard]] std::optional<std::string> whyNotTimedUnasked(const Model& model);

} // namespace quantscope
