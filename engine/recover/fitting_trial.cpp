#include "engine/recover/fitting_trial.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// Two fits of the same worth differ by about this factor in loss, 0.2 dB, on a few samples.
constexpr double sameLoss = 1.05;

std::string figureOf(const Comparison& figures)
{
    return figures.task.loss && !figures.task.headline.empty()
        ? figures.task.headline
        : toString(figures.worstSqnr().value_or(Sqnr()));
}

} // namespace

Overrides overridesOf(const LayerFits& fits, std::size_t layers)
{
    Overrides overrides(layers);
    for (const auto& [layer, made] : fits)
        overrides[layer] = made.fitted;
    return overrides;
}

LayerFits fitByTrial(const FittingInput& input, const Calibration* calibration,
                     const Evaluator& evaluator)
{
    LayerFits fits = fitInTurn(input);
    const Job job = quietly(input.job);
    const auto isFitted = [](const auto& entry) { return entry.second.fitted != nullptr; };
    if (std::ranges::none_of(fits, isFitted) || evaluator.outputs(job).empty())
        return fits;
    input.job.report("Trying the fitted model");
    const Evaluator judge =
        evaluator.on(splitSamples(evaluator.samples(), evaluator.isStream()).heldOut)
            .forTrials(job);
    const auto figuresWith = [&](const LayerFits& tried) {
        const Plan plan =
            makePlan(input.model, askedOf(input.plan), input.plan.destination, calibration,
                     input.backend, job, overridesOf(tried, input.plan.layers.size()));
        return judge.measure({input.model, plan, input.backend}, job);
    };
    const Comparison plain = figuresWith({});
    const Comparison fitted = figuresWith(fits);
    if (!(fitted.taskLoss() > sameLoss * plain.taskLoss()))
        return fits;

    // Cancelling the mean error of the inputs costs ResNet-18 2 dB, where the weights' alone
    // gains 4.
    if (FittingInput ofWeights = input;
        input.steps.bias && std::exchange(ofWeights.cancelsEarlierMeans, false))
        return fitByTrial(ofWeights, calibration, evaluator);
    LayerFits kept;
    FittingInput withoutBias = input;
    if (std::exchange(withoutBias.steps.bias, false) && withoutBias.steps.fitting().any())
        kept = fitByTrial(withoutBias, calibration, evaluator);
    const bool keepsOthers = !kept.empty();
    for (auto& [layer, fit] : fits) {
        std::erase_if(fit.notes, [&](const RecoveryNote& note) {
            return keepsOthers && note.step != RecoveryStep::Bias;
        });
        for (RecoveryNote& note : fit.notes) {
            if (note.isApplied)
                note = {note.id, note.step, false,
                        concat("the step would take the model's outputs from ", figureOf(plain),
                               " to ", figureOf(fitted))};
        }
        kept[layer].notes.insert(kept[layer].notes.begin(), fit.notes.begin(), fit.notes.end());
    }
    return kept;
}

} // namespace quantscope
