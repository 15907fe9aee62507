#pragma once

#include "engine/allocate/objective.h"
#include "engine/allocate/options.h"

namespace quantscope {

/// The best recipes of one approach, from the cheapest to the most accurate.
///
/// Noises add up, and so do bytes and times. So each step along the path changes one layer: the one
/// that removes the most noise for what the objective makes of its bytes and time.
class Allocation {
public:
    /// Runs the approach's rewrites of the graph, and predicts each option's harm.
    Allocation(const Workspace& workspace, const Approach& approach, const Objective& objective,
               const Job& job);

    /// The path stops short of a model with nothing quantized.
    [[nodiscard]] std::size_t size() const { return m_costs.size(); }
    [[nodiscard]] const Cost& costAt(std::size_t place) const { return m_costs.at(place); }

    /// With the commonest schemes as its defaults, and rules for the other layers.
    [[nodiscard]] Recipe recipeAt(std::size_t place) const;

private:
    struct Step {
        std::size_t unit;
        std::size_t option;
        double yield;
    };

    void packInto(double room);
    [[nodiscard]] std::vector<LayerSchemes> schemesAt(std::size_t place) const;

    std::vector<Layer> m_layers;
    Recipe m_base;
    std::vector<Unit> m_units; ///< With only the options that are ever worth their cost, in order.
    std::vector<Step> m_steps;
    std::vector<Cost> m_costs;
};

/// The fewest bytes and the least time that the approach can have, with no noise. It is quick.
[[nodiscard]] Cost leastCostOf(const Workspace& workspace, const Approach& approach,
                               const Job& job);

} // namespace quantscope
