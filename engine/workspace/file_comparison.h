#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// Matches a quantized file of any tool's making to the model and, with data, runs both. It
/// throws early if one of `goals` could not be judged by the result.
[[nodiscard]] FileComparison compareFile(const Workspace& workspace, const Path& quantized,
                                         const Job& job = {}, const std::vector<Goal>& goals = {});

/// The SQNR after each of the model's layers. It is unset where the file has no value to compare.
[[nodiscard]] std::vector<std::optional<Sqnr>> sqnrByLayer(const Model& model,
                                                           const FileComparison& compared);

/// What the audited file has made of that layer's weight and input.
[[nodiscard]] LayerAnalysis analyzeAudited(const Workspace& workspace, std::size_t layer,
                                           const Audit& audit, Detail detail, const Job& job = {});

/// The values at which the audit can compare the two models, labelled with their layers' ids.
[[nodiscard]] std::vector<ValuePair> probedValues(const Model& model, const Audit& audit);

} // namespace quantscope
