// The part of the Workspace that serves GGUF models.

#include "engine/data/derived_source.h"
#include "engine/data/fingerprint.h"
#include "engine/data/sample_draw.h"
#include "engine/gguf/blocks.h"
#include "engine/sensitivity/gguf_sensitivity.h"
#include "engine/sensitivity/sensitivity_cache.h"
#include "engine/workspace/workspace_contents.h"

namespace quantscope {
namespace {

/// GPTQ reads at most 12,288 tokens, and the other third gives a KL divergence to about 3%.
constexpr std::size_t mostWindowsUnasked = 72;

} // namespace

Workspace Workspace::withWeightsExpanded() const
{
    if (!model().gguf() || !model().mayHoldCodes())
        return *this;
    return {std::make_shared<Model>(model().gguf(), true), m_backend};
}

/// Scales, codes and types all follow the text, and running a window takes a second or more. So one
/// part serves all of those, and the figures from the other part are the written file's own.
Workspace Workspace::withWindowsSplit(const std::shared_ptr<const SampleSource>& windows) const
{
    m_contents->facts.unsplit = windows;
    const auto [fitting, heldOut] = splitSamples(
        m_settings.samples
            ? windows
            : selectFeeds(windows, drawnPlaces(mostWindowsUnasked, windows->feedCount())),
        false);
    return withSamples(fitting, heldOut);
}

std::shared_ptr<const SampleSource> Workspace::wholeEvaluationSource() const
{
    return m_contents->facts.unsplit ? m_contents->facts.unsplit : evaluationSource();
}

Sensitivity Workspace::sensitivityOfGguf(const Job& job) const
{
    const auto measure = [&] {
        return measureGgufSensitivity(evaluator().on(calibrationSource()), job);
    };
    const std::string ofModel = fingerprint(job);
    if (ofModel.empty())
        return measure();
    return cachedSensitivity(
        concat(QUANTSCOPE_VERSION, ' ', ofModel, ' ', model().layers().size(), ' ',
               fingerprintOf(*calibrationSource(), m_settings.calibration, job)),
        measure);
}

std::shared_ptr<const LayerOverride> Workspace::withImportance(
    std::shared_ptr<const LayerOverride> fitted, std::size_t layer, const Scheme& weights,
    const Job& job) const
{
    if (!model().gguf() || !heedsImportance(weights.format) || !canPredict())
        return fitted;
    auto result = std::make_shared<LayerOverride>(fitted ? *fitted : LayerOverride());
    result->importance = predictor(job).importance(layer);
    return result;
}

Plan Workspace::planToFit(const Recipe& recipe, const Job& job) const
{
    if (const std::vector<Skipped>& gaps = sensitivity(job).notPredicted; !gaps.empty())
        throw badInput("GPTQ cannot serve this model: ", gaps.front().reason, '.');
    evaluator().unloadIfLarge();
    return plan(recipe, job);
}

} // namespace quantscope
