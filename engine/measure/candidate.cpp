#include "engine/measure/candidate.h"

#include "engine/export/model_export.h"

namespace quantscope {

GraphFile Candidate::runnableGraph(const Job& job) const
{
    model.requireUnchanged();
    const BuildFor purpose = plan.needsEmulation() ? BuildFor::Emulation : BuildFor::Target;
    return buildQuantizedModel(model, plan, purpose, backend, quietly(job)).file;
}

} // namespace quantscope
