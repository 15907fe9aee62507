#include "engine/workspace/safe_float_types.h"

#include "engine/measure/evaluator.h"
#include "engine/model/masks.h"
#include "engine/plan/float16_risks.h"
#include "engine/workspace/exporting.h"

namespace quantscope {

FloatTypes safeFloatTypes(const Workspace& workspace, const Job& job)
{
    GraphFile file = workspace.model().file();
    shrinkMasks(file.graph, maskInFloat16);
    ValueExtents extents;
    if (workspace.canEvaluate()) {
        extents = measureExtents(file, *workspace.calibrationSource(), workspace.runtime(), job);
    } else if (!whyNotTimedUnasked(workspace.model())) {
        try {
            extents = measureExtents(file, *workspace.evaluator().onFewFeeds(job).samples(),
                                     workspace.runtime(), job);
        } catch (const Error& error) {
            // No inputs could be made up, and the warnings say that nothing was checked.
            if (error.kind() != Error::Kind::BadInput)
                throw;
        }
    }
    return findFloat16Risks(file, extents, workspace.canEvaluate() && !workspace.hasRandomData());
}

} // namespace quantscope
