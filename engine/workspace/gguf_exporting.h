#pragma once

#include "engine/workspace/exporting.h"
#include "engine/workspace/staged_export.h"

namespace quantscope {

/// The part of `evaluate()` that sizes, writes and runs the plan of a GGUF model, which `outcome`
/// has. `output` is null unless the request asks for a file.
void evaluateGguf(const Workspace& workspace, const EvaluationRequest& request,
                  StagedExport* output, Outcome& outcome, const Job& job);

/// Writes the importance of each tensor's columns, as llama-quantize reads it from --imatrix.
void writeImportance(const Workspace& workspace, StagedOutput& output, const Job& job = {});

} // namespace quantscope
