#include "engine/sensitivity/gain_trials.h"

#include "engine/base/parallel.h"
#include "engine/sensitivity/gain_sums.h"
#include "engine/tensor/tensor_ops.h"

#include <cmath>

namespace quantscope {
namespace {

using ByMeasure = std::array<double, Sensitivity::measureCount>;

struct TrialSums {
    ByMeasure noise{};
    double meanSquaredError = 0;
    double runs = 0;
};

double noiseAlong(const MeasureSeeds& measure, const Tape& changed)
{
    double noise = 0;
    for (const Seed& seed : measure.seeds) {
        // Another branch or selection leaves nothing to compare element by element.
        if (seed.value >= changed.size() || changed[seed.value].shape() != seed.original.shape()
            || !isFloating(changed[seed.value].dtype()))
            continue;
        const Tensor actual = convert(changed[seed.value], DType::Float32);
        for (std::size_t first = 0; first < actual.size(); first += seed.rowLength) {
            double along = 0;
            for (std::size_t i = first; i < first + seed.rowLength; ++i) {
                if (const float direction = floatAt(seed.direction, i); direction != 0)
                    along += direction * (floatAt(actual, i) - floatAt(seed.original, i));
            }
            noise += along * along;
        }
    }
    return std::isfinite(noise) ? noise : measure.signal;
}

void tryRounding(const TapedModel& subject, const std::string& name, const Feed& feed,
                 const AllSeeds& seeds, TrialSums& sums)
{
    const auto round = [&sums](const Tensor& tensor) {
        const Tensor values = convert(tensor, DType::Float32);
        const Tensor errors = errorOfBytes(values);
        for (const float error : errors.values<float>())
            sums.meanSquaredError += double{error} * error / static_cast<double>(errors.size());
        ++sums.runs;
        return convert(combined(values, errors, std::plus()), tensor.dtype());
    };
    ForwardRun run(subject, {name, round});
    run.advance(feed.inputs);
    for (std::size_t i = 0; i < seeds.size(); ++i)
        sums.noise.at(i) += noiseAlong(seeds.at(i), run.tape);
}

void recordTrial(const Model& model, const std::string& name, double noise, double meanSquaredError,
                 Gains& gains)
{
    const double gain = meanSquaredError > 0 ? noise / meanSquaredError : 0;
    const ValueGain ofValue{{gain}, {gain}, std::vector(3, noise)};
    bool isWeight = false;
    for (const Layer& layer : model.layers()) {
        for (const LayerWeight& weight : layer.weights) {
            if (weight.name == name) {
                gains.weights[{layer.result, weight.input}] = {
                    {gain / static_cast<double>(weight.values.size())}, {1}};
                isWeight = true;
            }
        }
        for (const LayerActivation& input : layer.allInputs()) {
            if (input.name == name)
                gains.inputs[{layer.result, input.input}] = ofValue;
        }
    }
    if (!isWeight)
        gains.values[name] = ofValue;
}

} // namespace

void measureByTrials(const TapedModel& subject, const TaskSpec& task,
                     const std::set<std::string>& tensors, const std::vector<Feed>& feeds,
                     Sensitivity& sensitivity, const Job& job)
{
    const std::vector<std::string> names(tensors.begin(), tensors.end());
    std::vector<TrialSums> sums(names.size());
    ByMeasure signals{};
    for (std::size_t i = 0; i < feeds.size(); ++i) {
        job.report("Trying the tensors that no gradient reaches", i, feeds.size());
        ForwardRun plain(subject);
        plain.advance(feeds[i].inputs);
        const AllSeeds seeds = seedsFor(plain, task, feeds[i], {i});
        for (std::size_t measure = 0; measure < seeds.size(); ++measure)
            signals.at(measure) += seeds.at(measure).signal;
        parallelFor(
            names.size(),
            [&](std::size_t k) { tryRounding(subject, names[k], feeds[i], seeds, sums[k]); },
            maxFeedsInFlight);
    }
    for (std::size_t k = 0; k < names.size(); ++k) {
        for (std::size_t measure = 0; measure < signals.size() && sums[k].runs > 0; ++measure) {
            if (signals.at(measure) > 0)
                recordTrial(
                    subject.model, names[k], sums[k].noise.at(measure) / signals.at(measure),
                    sums[k].meanSquaredError / sums[k].runs, sensitivity.measures.at(measure));
        }
    }
    // A layer inside a loop has run if rounding its weight has shown.
    for (const Layer& layer : subject.model.layers()) {
        for (const LayerWeight& weight : layer.weights) {
            const auto place = std::ranges::find(names, weight.name);
            if (place != names.end() && sums[place - names.begin()].noise != ByMeasure())
                sensitivity.work.try_emplace(layer.result,
                                             static_cast<double>(weight.values.size()));
        }
    }
}

} // namespace quantscope
