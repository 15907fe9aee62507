#pragma once

#include "engine/allocate/allocation.h"

namespace quantscope {

/// The most accurate recipe for each size, by prediction. Activations take no room, so its recipes
/// are in the form that is safe without data, and choose each layer's weights.
class SizeCurve {
public:
    struct Point {
        std::uint64_t bytes = 0;
        Noise noise;
        std::size_t place = 0; ///< On the allocation's path.
    };

    /// It rounds every weight by each scheme on offer. The workspace must be able to predict.
    SizeCurve(const Workspace& workspace, const Destination& destination, const Job& job = {});

    /// From the smallest on. Each is larger than the last, and there is at least one.
    [[nodiscard]] const std::vector<Point>& points() const { return m_points; }
    [[nodiscard]] TaskKind task() const { return m_task; }

    [[nodiscard]] Recipe recipeAt(std::size_t point) const
    {
        return m_allocation.recipeAt(m_points.at(point).place);
    }

private:
    Allocation m_allocation;
    TaskKind m_task;
    std::vector<Point> m_points;
};

} // namespace quantscope
