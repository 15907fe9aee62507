#include "engine/report/report.h"

#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t plottedLayers = 3;

} // namespace

Report makeReport(const Workspace& workspace, const Recipe& recipe, const Job& job)
{
    const std::vector<Path> paths = workspace.model().paths();
    Report report{paths.empty() ? "model" : paths.front().filename().string(), recipe,
                  workspace.evaluate(recipe, job), workspace.dataWarnings()};
    std::ranges::copy(report.outcome.warnings(), std::back_inserter(report.warnings));

    report.isCalibrated = workspace.hasData();
    if (recipe.recover.any()) {
        Recipe plain = recipe;
        plain.recover = {};
        report.unrecovered = workspace.evaluate(plain, job).comparison;
    }

    report.outline = std::make_shared<Outline>(outlineOf(workspace.model()));
    report.layout = layOut(*report.outline, Folding::usualFor(*report.outline), job);
    report.formats = formatsOf(workspace.model(), *report.outline, report.outcome.plan);

    const Workspace recovered = workspace.recovered(recipe, job);
    std::vector<std::pair<double, std::size_t>> ranked;
    const std::vector<Layer>& layers = workspace.model().layers();
    for (std::size_t i = 0; i < layers.size(); ++i) {
        job.report("Measuring the layers", i, layers.size());
        const LayerPlan& plan = report.outcome.plan.layers[i];

        const LayerGlance glance = glanceAt(recovered, i, plan.asked, recipe.destination(), job);
        report.layers.push_back({layers[i].id, layers[i].op, plan.applied(), glance});
        if (plan.isQuantized())
            ranked.emplace_back(std::min(glance.weight.sqnr.value_or(Sqnr()).rank(),
                                         glance.input.sqnr.value_or(Sqnr()).rank()),
                                i);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), plottedLayers));
    for (const auto& [rank, layer] : ranked)
        report.worst.emplace_back(layer,
                                  recovered.analyze(layer, report.outcome.plan.layers[layer].asked,
                                                    Detail::Plots, job, recipe.destination()));
    return report;
}

} // namespace quantscope
