#include "engine/workspace/inspection.h"

#include "engine/plan/layer_patterns.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

LayerInspection inspectLayer(const Workspace& workspace, const Inspection& inspection,
                             std::size_t layer, Detail detail, const Job& job)
{
    const auto at = [](const std::vector<Scheme>& schemes, std::size_t i) {
        return schemes.empty() ? Scheme() : schemes[std::min(i, schemes.size() - 1)];
    };
    LayerInspection result{layer, {}};
    for (std::size_t i = 0; i < std::max(inspection.weights.size(), inspection.activations.size());
         ++i)
        result.cards.push_back(
            workspace.analyze(layer, {at(inspection.weights, i), at(inspection.activations, i)},
                              inspection.convention ? Detail::Conventions : detail, job,
                              {.convention = inspection.convention.value_or(Convention::Onnx)}));
    return result;
}

double lowestWeightSqnr(const LayerInspection& result)
{
    double lowest = std::numeric_limits<double>::infinity();
    for (const LayerAnalysis& card : result.cards) {
        if (const std::optional<TensorAnalysis>& weight = card[Part::Weight].analysis)
            lowest = std::min(lowest, weight->stats.sqnr().rank());
    }
    return lowest;
}

} // namespace

std::vector<FileLayer> storedLayersFor(const Workspace& workspace, const Inspection& inspection,
                                       const Job& job)
{
    const bool triesSchemes =
        !inspection.weights.empty() || !inspection.activations.empty() || inspection.convention;
    if (triesSchemes && !workspace.model().layers().empty())
        return {};
    std::vector<FileLayer> all = readQuantizedLayers(workspace.model(), job);
    if (all.empty() || !inspection.pattern)
        return all;
    std::vector<Layer> layers(all.size());
    std::ranges::transform(all, layers.begin(), &FileLayer::layer);
    std::vector<FileLayer> matching;
    for (const std::size_t place : LayerPatterns(layers).match(*inspection.pattern))
        matching.push_back(all[place].isSampled
                               ? describeGgufTensor(workspace.model(), layers[place].id, true)
                               : all[place]);
    return matching;
}

Inspection withDefaults(Inspection inspection, bool hasData, Target target)
{
    const LayerSchemes usual = defaultSchemes(plainRecipeFor({.target = target}), hasData);
    if (inspection.weights.empty())
        inspection.weights = {usual.weights};
    if (inspection.activations.empty() && !usual.activations.isNone())
        inspection.activations = {usual.activations};
    return inspection;
}

std::vector<LayerInspection> inspect(const Workspace& workspace, const Inspection& inspection,
                                     const Job& job)
{
    if (!workspace.hasData() && !std::ranges::all_of(inspection.activations, &Scheme::isNone))
        throw badInput("Inspecting activations needs data to run the model on.");
    const std::vector<Layer>& layers = workspace.model().layers();
    std::vector<std::size_t> chosen(layers.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    if (inspection.pattern)
        chosen = LayerPatterns(layers).match(*inspection.pattern);

    workspace.calibration(job);
    std::vector<LayerInspection> results;
    for (const std::size_t layer : chosen) {
        job.report("Inspecting", results.size(), chosen.size());
        results.push_back(inspectLayer(workspace, inspection, layer, Detail::Figures, job));
    }
    return results;
}

LayerInspection plotWorstLayer(const Workspace& workspace, const Inspection& inspection,
                               const std::vector<LayerInspection>& results, const Job& job)
{
    if (results.empty())
        throw badInput("The model has no layer to plot.");
    return inspectLayer(workspace, inspection,
                        std::ranges::min_element(results, {}, lowestWeightSqnr)->layer,
                        Detail::Plots, job);
}

} // namespace quantscope
