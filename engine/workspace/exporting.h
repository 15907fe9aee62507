#pragma once

// A recipe's export, in three degrees. Each runs the recipe's steps of recovery first.

#include "engine/workspace/workspace.h"

namespace quantscope {

/// The plan and the size. The model is run only if it has yet to be calibrated.
[[nodiscard]] Outcome forecastExport(const Workspace& workspace, const Recipe& recipe,
                                     const Job& job = {});

/// Builds the export in memory. `onSize` gets the outcome before it is run on the data.
[[nodiscard]] Outcome evaluateExport(const Workspace& workspace, const Recipe& recipe,
                                     const Job& job = {},
                                     const std::function<void(const Outcome&)>& onSize = {});

/// The file appears only once it has passed ONNX's checker, and has run where there is data.
[[nodiscard]] Outcome writeExport(const Workspace& workspace, const Recipe& recipe,
                                  const ExportOptions& options, const Job& job = {});

} // namespace quantscope
