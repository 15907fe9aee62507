#pragma once

#include "engine/diagnose/segments.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// Whether a trial of one layer starts from the float values ahead of it.
enum class Reuse { Activations, Nothing };

/// Runs many quantized forms of a model against its float outputs, on samples that it keeps in
/// memory: at most 256 feeds, and fewer of large ones. Each form is the graph that an export holds.
class Trials {
public:
    /// Throws if the model has no float output. `workspace` must have data.
    Trials(Workspace workspace, const Destination& destination,
           std::shared_ptr<const SampleSource> source, const Job& job,
           Reuse reuse = Reuse::Activations);

    [[nodiscard]] const Workspace& workspace() const { return m_workspace; }
    [[nodiscard]] const Destination& destination() const { return m_destination; }
    [[nodiscard]] const std::shared_ptr<const SampleSource>& samples() const { return m_samples; }

    /// Schemes that the destination's form cannot hold, such as a QLinear operator's weights
    /// without its activations, are planned in the form `qdq`.
    [[nodiscard]] Plan plan(const std::vector<LayerSchemes>& schemes, const Job& job) const;
    [[nodiscard]] Plan planAlone(std::size_t layer, const LayerSchemes& schemes,
                                 const Job& job) const;
    [[nodiscard]] GraphFile build(const Plan& plan, const Job& job) const;

    /// `schemes` holds one entry per layer.
    [[nodiscard]] Comparison run(const std::vector<LayerSchemes>& schemes, const Job& job) const;

    /// With every other layer in float. It is quickest for layers in their order.
    [[nodiscard]] Comparison runAlone(std::size_t layer, const LayerSchemes& schemes,
                                      const Job& job);

private:
    using Outputs = std::vector<std::vector<Tensor>>; ///< For each feed.

    [[nodiscard]] Outputs runWhole(const Session& session, const Job& job) const;
    [[nodiscard]] std::optional<Outputs> runFrom(std::size_t layer, const Plan& plan,
                                                 const GraphFile& file, const Job& job);
    [[nodiscard]] Comparison judge(const Outputs& actual, const Plan& plan) const;

    Workspace m_workspace;
    Destination m_destination;
    StateLinks m_state;
    std::shared_ptr<const SampleSource> m_samples;
    std::vector<Feed> m_feeds;
    std::vector<std::string> m_outputs;
    Outputs m_expected;
    std::optional<Segments> m_segments;
};

/// Of a comparison that `Trials` made: its worst output's.
[[nodiscard]] inline Sqnr sqnrOf(const Comparison& comparison)
{
    return comparison.worstSqnr().value_or(Sqnr());
}

/// For the steps inside a stage that reports for itself.
[[nodiscard]] inline Job quietly(const Job& job)
{
    return {{}, job.stop};
}

} // namespace quantscope
