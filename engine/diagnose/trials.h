#pragma once

#include "engine/measure/segments.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// Whether a trial of one layer starts from the float values ahead of it.
enum class Reuse { Activations, Nothing };

/// Plans many choices of schemes for a model, and has an Evaluator measure each on samples that are
/// kept in memory: at most 256 feeds, and fewer of large ones.
class Trials {
public:
    /// Throws if the model has no output to compare. `workspace` must have data.
    Trials(Workspace workspace, const Destination& destination,
           std::shared_ptr<const SampleSource> source, const Job& job,
           Reuse reuse = Reuse::Activations);

    [[nodiscard]] const Workspace& workspace() const { return m_workspace; }
    [[nodiscard]] const Destination& destination() const { return m_destination; }
    [[nodiscard]] const std::shared_ptr<const SampleSource>& samples() const;
    [[nodiscard]] const Evaluator& evaluator() const { return *m_evaluator; }

    /// Schemes that the destination's form cannot hold, such as a QLinear operator's weights
    /// without its activations, are planned in the form `qdq`.
    [[nodiscard]] Plan plan(const std::vector<LayerSchemes>& schemes, const Job& job) const;
    [[nodiscard]] Plan planAlone(std::size_t layer, const LayerSchemes& schemes,
                                 const Job& job) const;
    [[nodiscard]] GraphFile build(const Plan& plan, const Job& job) const;

    /// `schemes` holds one entry per layer.
    [[nodiscard]] Comparison run(const std::vector<LayerSchemes>& schemes, const Job& job) const;

    /// As a multiple of float's. Unset where the export cannot be run as it will be deployed.
    [[nodiscard]] std::optional<double> speedOf(const std::vector<LayerSchemes>& schemes,
                                                const Job& job) const;

    /// With every other layer in float. It is quickest for layers in their order.
    [[nodiscard]] Comparison runAlone(std::size_t layer, const LayerSchemes& schemes,
                                      const Job& job);

private:
    void cutIntoSegments(const Job& job);
    [[nodiscard]] Comparison runWhole(Plan plan, const Job& job) const;
    [[nodiscard]] std::optional<Comparison> runFrom(std::size_t layer, const Plan& plan,
                                                    const Job& job);

    Workspace m_workspace;
    Destination m_destination;
    std::shared_ptr<const Evaluator> m_evaluator;
    bool m_wantsSegments; ///< They are made when they are first needed.
    std::optional<Segments> m_segments;
};

/// Of a comparison that `Trials` made: its worst output's.
[[nodiscard]] inline Sqnr sqnrOf(const Comparison& comparison)
{
    return comparison.worstSqnr().value_or(Sqnr());
}

} // namespace quantscope
