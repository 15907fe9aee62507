#pragma once

#include "engine/allocate/measured_recipe.h"

namespace quantscope {

/// Plans choices of schemes for a model, and has an Evaluator measure each on evaluation samples
/// that are kept in memory: at most 256 feeds, and fewer of large ones.
class Trials {
public:
    /// Throws if the model has no output to compare. `workspace` must have data.
    Trials(Workspace workspace, Destination destination, const Job& job);

    [[nodiscard]] const Workspace& workspace() const { return m_workspace; }
    [[nodiscard]] const Destination& destination() const { return m_destination; }
    [[nodiscard]] const Evaluator& evaluator() const { return *m_evaluator; }

    /// `schemes` holds one entry per layer. Those that the destination's form cannot hold, such as
    /// a QLinear operator's weights without its activations, are run in the form `qdq`.
    [[nodiscard]] Comparison run(const std::vector<LayerSchemes>& schemes, const Job& job) const;

    /// With every other layer in float.
    [[nodiscard]] Comparison runAlone(std::size_t layer, const LayerSchemes& schemes,
                                      const Job& job) const;

    /// As a multiple of float's. Unset where the export cannot be run as it will be deployed.
    [[nodiscard]] std::optional<double> speedOf(const std::vector<LayerSchemes>& schemes,
                                                const Job& job) const;

private:
    [[nodiscard]] Plan plan(const std::vector<LayerSchemes>& schemes, const Job& job) const;

    Workspace m_workspace;
    Destination m_destination;
    std::shared_ptr<const Evaluator> m_evaluator;
};

} // namespace quantscope
