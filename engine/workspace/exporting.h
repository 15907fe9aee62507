#pragma once

// A recipe's export, in several degrees. Each runs the recipe's steps of recovery first.

#include "engine/metrics/sample_answer.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// The plan and the size. The model is run only if it has yet to be calibrated.
[[nodiscard]] Outcome forecastExport(const Workspace& workspace, const Recipe& recipe,
                                     const Job& job = {});

/// Builds the export in memory. `onSize` gets the outcome before it is run on the data.
[[nodiscard]] Outcome evaluateExport(const Workspace& workspace, const Recipe& recipe,
                                     const Job& job = {},
                                     const std::function<void(const Outcome&)>& onSize = {});

/// For searches: builds the export in memory, and has `judge` run it, if that has samples. With
/// `isTimed` it is also timed, if it can be run as it will be deployed.
[[nodiscard]] Outcome tryExport(const Workspace& workspace, const Recipe& recipe,
                                const Evaluator& judge, bool isTimed, const Job& job);

/// Builds the export in memory, and times it and each of its nodes against float; without data, on
/// made-up inputs. `onLatency` gets the outcome before the nodes are timed. Throws for a target
/// other than the runtime that does the timing.
[[nodiscard]] Outcome profileExport(const Workspace& workspace, const Recipe& recipe,
                                    const Job& job = {},
                                    const std::function<void(const Outcome&)>& onLatency = {});

/// What the export and the float model answer for the worst samples and for typical ones. Throws
/// unless the workspace can evaluate.
[[nodiscard]] std::vector<SampleAnswer> answersOfExport(const Workspace& workspace,
                                                        const Recipe& recipe, const Job& job = {});

/// Why loading the model only to time it would take too much memory or time to do unasked, as
/// sentences.
[[nodiscard]] std::optional<std::string> whyNotTimedUnasked(const Model& model);

/// The file appears only once it has passed ONNX's checker, and has run without giving NaN.
[[nodiscard]] Outcome writeExport(const Workspace& workspace, const Recipe& recipe,
                                  const ExportOptions& options, const Job& job = {});

} // namespace quantscope
