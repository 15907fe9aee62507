#include "engine/allocate/size_curve.h"

#include <cmath>

namespace quantscope {
namespace {

Allocation allocateBySize(const Workspace& workspace, const Destination& destination,
                          const Job& job)
{
    const SearchRequest request{.goals = {{Figure::Size, HUGE_VAL}},
                                .preference = Preference::Size,
                                .pins = {.recovery = true}};
    return {workspace,
            approachesFor(workspace, plainRecipeFor(destination), request, Reach::Whole).front(),
            Objective(request, destination.target), job};
}

} // namespace

SizeCurve::SizeCurve(const Workspace& workspace, const Destination& destination, const Job& job)
    : m_allocation(allocateBySize(workspace, destination, job))
    , m_task(workspace.sensitivity(job).task)
{
    for (std::size_t place = 0; place < m_allocation.size(); ++place) {
        const Cost& cost = m_allocation.costAt(place);
        const std::uint64_t bytes = std::llround(cost.bytes);
        while (!m_points.empty() && m_points.back().bytes >= bytes)
            m_points.pop_back();
        m_points.push_back({bytes, cost.noise, place});
    }
}

} // namespace quantscope
