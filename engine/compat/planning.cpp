#include "engine/compat/planning.h"

#include "engine/plan/result_quantizers.h"
#include "engine/targets/ort/outlets.h"
#include "engine/targets/ort/regions.h"

#include <mutex>

namespace quantscope {

CodedValues placeOutputQuantizers(const Model& model, const std::vector<LayerPlan>& layers,
                                  const Calibration& calibration, const Backend& backend,
                                  Target target)
{
    Plan plan{.layers = layers, .destination = {.target = target}};
    if (target == Target::Ort)
        placeIntegerRegions({model, calibration, backend}, plan);
    else
        quantizeRequiredResults({model, calibration, backend}, plan);
    return plan.coded;
}

Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes, TargetCpu cpu,
              const Calibration* calibration, const Backend& backend, const Job& job)
{
    return makePlan(model, schemes, Destination{.cpu = cpu}, calibration, backend, job);
}

const std::vector<Outlet>& Model::outlets() const
{
    static std::mutex making;
    const std::scoped_lock lock(making);
    if (!m_outlets)
        m_outlets = std::make_shared<std::vector<Outlet>>(findOutlets(graph(), m_index, m_layers));
    return *m_outlets;
}

} // namespace quantscope
