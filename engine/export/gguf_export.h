#pragma once

#include "engine/plan/plan.h"

#include <iosfwd>

namespace quantscope {

/// Writes a GGUF model with the plan's types, one tensor at a time.
void writeGgufExport(const Model& model, const Plan& plan, const Backend& backend,
                     std::ostream& stream, const Job& job);

/// The plan's types, as llama-quantize reads them from --tensor-type-file.
[[nodiscard]] std::string tensorTypesOf(const Model& model, const Plan& plan);

} // namespace quantscope
