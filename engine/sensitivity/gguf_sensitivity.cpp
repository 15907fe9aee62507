#include "engine/sensitivity/gguf_sensitivity.h"

#include "engine/base/input_file.h"
#include "engine/measure/gguf_decoder.h"
#include "engine/model/decoder_graph.h"
#include "engine/sensitivity/forward_run.h"
#include "engine/sensitivity/measurement.h"
#include "engine/sensitivity/noise_trials.h"
#include "engine/sensitivity/operator_runner.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// llama.cpp rounds some values to float16, which leaves 50 dB or more. A setting that the graph
/// does not know leaves far less.
constexpr double leastAgreementDb = 35;

/// Types are chosen by the KL divergence, and the logits' SQNR is only shown.
constexpr std::size_t windowsForSqnr = 1;
/// A window's tape takes about 500 MB, which should stay small beside the weights.
constexpr std::uint64_t leastBytesForTwoTapes = 600'000'000;

/// Each token's logits count without their mean, which changes no answer and may dwarf the rest.
Sqnr agreementOfLogits(const Tensor& expected, const Tensor& actual)
{
    const std::size_t words = expected.shape().back();
    if (actual.shape().back() != expected.shape().back())
        return {Sqnr::Status::Unmatched};
    double signal = 0;
    double noise = 0;
    for (std::size_t first = 0; first < expected.size(); first += words) {
        const std::span<const float> before = expected.values<float>().subspan(first, words);
        const std::span<const float> after =
            actual.values<float>().last(expected.size()).subspan(first, words);
        const double mean =
            std::accumulate(before.begin(), before.end(), 0.0) / static_cast<double>(words);
        for (std::size_t i = 0; i < words; ++i) {
            signal += (before[i] - mean) * (before[i] - mean);
            noise += (after[i] - before[i]) * (after[i] - before[i]);
        }
    }
    return Sqnr::from(signal, noise);
}

void requireSameLogits(const GgufDecoder& decoder, const Tensor& expected, const Job& job)
{
    const SharedRuntime runtime = openRuntime();
    const OperatorRunner runner(*runtime, decoder.model->file(), job);
    const TapedModel subject(*decoder.model, runner);
    ForwardRun run(subject);
    run.advance(decoder.samples->read()().inputs);
    if (const Sqnr sqnr = agreementOfLogits(expected, run.tape[run.find(logitsName)]);
        sqnr.rank() < leastAgreementDb)
        throw badInput("its graph does not give llama.cpp's logits (", toString(sqnr), ')');
}

/// A table that is also the head has a gain from each use.
void addGain(WeightGain& total, const WeightGain& more)
{
    if (total.byChannel.empty()) {
        total = more;
        return;
    }
    const double own = std::reduce(total.byChannel.begin(), total.byChannel.end());
    const double other = std::reduce(more.byChannel.begin(), more.byChannel.end());
    const double share = other / std::max(own + other, DBL_MIN);
    std::ranges::transform(total.byChannel, more.byChannel, total.byChannel.begin(), std::plus());
    std::ranges::transform(
        total.byPosition, more.byPosition, total.byPosition.begin(),
        [share](double first, double second) { return std::lerp(first, second, share); });
}

Sensitivity measureByGraph(const Evaluator& evaluator, const Tensor& logits, const Job& job)
{
    const Model& model = *evaluator.model();
    job.report("Checking the graph against llama.cpp");
    const GgufDecoder decoder = decoderOf(model, *evaluator.samples());
    requireSameLogits(decoder, logits, job);
    const Sensitivity measured = measureSensitivity(
        Evaluator(decoder.model, decoder.samples, openRuntime(), std::make_shared<MemoryBudget>()),
        evaluator.task(job), job,
        {.hasActivations = false,
         .feedsForOutputs = windowsForSqnr,
         .feedsAtOnce = model.bytesOnDisk() < leastBytesForTwoTapes ? 1U : 2U});
    Sensitivity result{.samples = measured.samples, .task = measured.task};
    for (const Layer& layer : decoder.model->layers()) {
        const bool isLookup = layer.id.ends_with(lookupEnding);
        const auto own = std::ranges::find(
            model.layers(),
            layer.id.substr(0, layer.id.size() - (isLookup ? lookupEnding.size() : 0)), &Layer::id);
        if (own == model.layers().end())
            continue;
        const LayerWeight& weight = layer.weights.front();
        result.work[own->result].multiplyAdds +=
            layer.activations.empty() ? 0 : static_cast<double>(weight.values.size());
        for (std::size_t i = 0; i < Sensitivity::measureCount; ++i) {
            const std::map<Port, WeightGain>& gains = measured.measures.at(i).weights;
            if (const auto gain = gains.find({layer.result, weight.input}); gain != gains.end())
                addGain(result.measures.at(i).weights[{own->result, 0}], gain->second);
        }
    }
    return result;
}

} // namespace

Sensitivity measureGgufSensitivity(const Evaluator& evaluator, const Job& job)
{
    requireMemoryForDecoder(*evaluator.model());
    const Tensor logits = evaluator.referenceSession(job)
                              ->run(evaluator.samples()->read()().inputs, {logitsName}, job)
                              .front();
    evaluator.unloadIfLarge();
    try {
        return measureByGraph(evaluator, logits, job);
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        Sensitivity result = measureByNoise(evaluator, job);
        result.notPredicted = {{evaluator.model()->path().filename().string(), error.what()}};
        return result;
    }
}

} // namespace quantscope
