#include "engine/measure/candidate.h"

#include "engine/export/model_export.h"

namespace quantscope {

GraphFile Candidate::runnableGraph(const Job& job) const
{
    model.requireUnchanged();
    const Lowering lowering = plan.needsEmulation() ? Lowering::Emulated : Lowering::ForTarget;
    return buildQuantizedModel(model, plan, lowering, backend, quietly(job)).file;
}

} // namespace quantscope
