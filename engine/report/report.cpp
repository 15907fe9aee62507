#include "engine/report/report.h"

#include "engine/allocate/measured_recipe.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t plottedLayers = 3;
constexpr std::size_t listedQuantizers = 20;

/// An export that cannot be timed is still reported.
void addSpeed(const Workspace& workspace, Report& report, const Job& job)
{
    if (profileOf(report.recipe.target).execution != Execution::Deployed
        || whyNotTimedUnasked(workspace.model()))
        return;
    unlessRefused([&] {
        report.outcome.latency = evaluate(workspace, report.recipe, {.time = true}, job).latency;
    });
}

void addHarm(const Workspace& workspace, const Workspace& recovered, Report& report, const Job& job)
{
    const Preview preview =
        previewOf(readyToPredict(workspace, report.recipe, job), report.recipe, true, job);
    const QuantizerState* worst = preview.worst();
    if (worst == nullptr || !preview.prediction)
        return;
    report.harm = preview.prediction->quantizers;
    report.harm.resize(std::min(report.harm.size(), listedQuantizers));
    report.worstTensor = TensorProbe().look(recovered, report.outcome.plan, worst->id, 0, job);
}

} // namespace

Report makeReport(const Workspace& workspace, const Recipe& recipe, const Job& job)
{
    const Path path = workspace.model().path();
    Report report{path.empty() ? "model" : path.filename().string(), recipe,
                  workspace.evaluate(recipe, job), workspace.dataWarnings()};
    addSpeed(workspace, report, job);
    std::ranges::copy(report.outcome.warnings(), std::back_inserter(report.warnings));

    report.isCalibrated = workspace.hasData();
    if (recipe.recover.any()) {
        Recipe plain = recipe;
        plain.recover = {};
        report.unrecovered = workspace.evaluate(plain, job).comparison;
    }

    if (!workspace.model().gguf()) {
        report.outline = std::make_shared<Outline>(outlineOf(workspace.model()));
        report.layout = layOut(*report.outline, Folding::usualFor(*report.outline), job);
        report.formats = formatsOf(workspace.model(), *report.outline, report.outcome.plan);
    }

    const Workspace recovered = workspace.recovered(recipe, job);
    if (workspace.canPredict())
        unlessRefused([&] { addHarm(workspace, recovered, report, job); });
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
