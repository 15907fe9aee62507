#pragma once

#include "engine/export/model_export.h"

namespace quantscope {

/// `buildQuantizedModel()` for the plan's target.
[[nodiscard]] inline GraphFile buildQdqModel(const Model& model, const Plan& plan,
                                             const Backend& backend, const Job& job = {},
                                             const Keeper& keep = {})
{
    return buildQuantizedModel(model, plan, Lowering::ForTarget, backend, job, keep).file;
}

} // namespace quantscope
