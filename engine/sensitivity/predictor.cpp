#include "engine/sensitivity/predictor.h"

#include "engine/base/parallel.h"
#include "engine/plan/weight_stages.h"
#include "engine/sensitivity/weight_noise.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Weights are rounded several at once only while their float copies stay within this.
constexpr std::uint64_t mostBytesRounded = std::uint64_t{256} << 20U;

/// One quantizer of an activation, with the gains through which its error comes out.
struct ValueQuantizer {
    QuantizerHarm harm;
    const ActivationParams* params;
    std::vector<Port> ports;          ///< Empty if every reader of the value gets it rounded.
    std::vector<std::size_t> readers; ///< The layers that have asked for it.
};

/// Lists the quantizers of a plan's activations, each once.
class QuantizerFinder {
public:
    QuantizerFinder(const Model& model, const Plan& plan)
        : m_model(model)
        , m_plan(plan)
    {
        for (std::size_t i = 0; i < plan.layers.size(); ++i) {
            const Layer& layer = model.layers()[i];
            for (std::size_t k = 0; k < layer.activations.size(); ++k)
                addInput(i, layer.activations[k], plan.layers[i].inputs[k]);
            if (layer.hiddenInput)
                addInput(i, *layer.hiddenInput, plan.layers[i].hiddenInput);
        }
        std::unordered_map<std::string, std::size_t> owners;
        for (std::size_t i = 0; i < plan.layers.size(); ++i) {
            for (const LayerActivation& result : model.layers()[i].results)
                owners.emplace(result.name, i);
        }
        // The earlier values of an outlet share the last one's quantizer, and add nothing to it.
        for (std::size_t i = 0; i < plan.groups.size(); ++i) {
            const QuantizerGroup& group = plan.groups[i];
            if (const auto owner = owners.find(group.value);
                owner != owners.end() && !m_byGroup.contains(i))
                found.push_back(
                    {{owner->second, QuantizerKind::Result, group.value, group.params.scheme},
                     &group.params});
        }
    }

    std::vector<ValueQuantizer> found;

private:
    void addInput(std::size_t place, const LayerActivation& input,
                  const std::optional<ActivationParams>& params)
    {
        if (!params)
            return;
        const Layer& layer = m_model.layers()[place];
        const EdgePlan* edge = m_plan.nodes.at(layer.result).edgeAt(input.input);
        const std::optional<std::size_t> group =
            edge != nullptr && !traitsOf(m_plan.layers[place].form).roundsInKernel ? edge->group
                                                                                   : std::nullopt;
        const std::size_t at =
            group ? m_byGroup.emplace(*group, found.size()).first->second : found.size();
        if (at == found.size())
            found.push_back({{place, QuantizerKind::Input, input.name, params->scheme}, &*params});
        found[at].readers.push_back(place);
        if (!group || !m_plan.groups[*group].isAtSource)
            found[at].ports.emplace_back(layer.result, input.input);
    }

    const Model& m_model;
    const Plan& m_plan;
    std::map<std::size_t, std::size_t> m_byGroup;
};

/// `measured` is `ValueGain::dynamic`. Blocks of other sizes lie on the power law through the two
/// that were measured.
double dynamicNoiseOf(const Scheme& scheme, const std::vector<double>& measured)
{
    const DynamicScale scale = dynamicScaleOf(scheme).value_or(DynamicScale::Tensor);
    const double noise = measured.at(static_cast<std::size_t>(scale));
    const auto longer = static_cast<std::size_t>(DynamicScale::LongBlock);
    if (scale != DynamicScale::Block || measured.size() <= longer || noise <= 0)
        return noise;
    const double way = std::log(static_cast<double>(scheme.blockSize) / measuredBlockSize)
        / std::log(double{measuredLongBlockSize} / measuredBlockSize);
    return noise * std::pow(std::max(measured[longer] / noise, 1.0), way);
}

/// Without `errors`, it takes the noise that the sensitivity holds for dynamic scales.
Noise noiseOfValue(const ValueQuantizer& rounding, const Sensitivity& sensitivity,
                   const std::optional<ChannelErrors>& errors)
{
    const auto through = [&](const auto& gains, const auto& key) {
        const auto gain = gains.find(key);
        if (gain == gains.end())
            return 0.0;
        if (errors)
            return errors->noiseUnder(gain->second);
        const std::vector<double>& own = gain->second.dynamic;
        return own.empty() ? 0 : dynamicNoiseOf(rounding.harm.scheme, own);
    };
    Noise noise;
    for (std::size_t i = 0; i < noise.measures.size(); ++i) {
        const Gains& gains = sensitivity.measures.at(i);
        double& sum = noise.measures.at(i);
        for (const Port& port : rounding.ports)
            sum += through(gains.inputs, port);
        if (rounding.ports.empty())
            sum = through(gains.values, rounding.harm.tensor);
    }
    return noise;
}

void shareOut(Prediction& prediction, bool isByTask)
{
    const auto harmOf = [isByTask](const Noise& noise) {
        return isByTask ? noise.ofTask() : noise.ofOutputs();
    };
    const double whole = std::max(harmOf(prediction.whole), DBL_MIN);
    for (QuantizerHarm& quantizer : prediction.quantizers)
        quantizer.share = harmOf(quantizer.noise.value_or(Noise())) / whole;
    for (Prediction::OfLayer& layer : prediction.layers) {
        if (layer.share)
            layer.share = harmOf(layer.noise) / whole;
    }
    std::ranges::stable_sort(prediction.quantizers, std::greater(), &QuantizerHarm::share);
}

} // namespace

Noise& Noise::operator+=(const Noise& other)
{
    std::ranges::transform(measures, other.measures, measures.begin(), std::plus());
    return *this;
}

Sqnr Noise::sqnr() const
{
    return Sqnr::from(1, std::ranges::max(std::span(measures).first(Sensitivity::outputMeasures)));
}

double Noise::ofOutputs() const
{
    return std::reduce(measures.begin(), measures.begin() + Sensitivity::outputMeasures);
}

TaskResult predictedTask(TaskKind kind, const Noise& noise)
{
    const double loss = noise.ofTask();
    if (isGradedByKl(kind))
        return {kind, {{"kl", loss}}, "KL " + formatBrief(loss)};
    if (kind == TaskKind::Embedding)
        return {kind,
                {{"cosine_mean", std::max(1 - loss, 0.0)}},
                "cosine " + formatFixed(std::max(1 - loss, 0.0), 6)};
    return {kind};
}

Predictor::Predictor(std::shared_ptr<const Model> model, Sensitivity sensitivity)
    : m_model(std::move(model))
    , m_sensitivity(std::move(sensitivity))
{
    for (const Layer& layer : m_model->layers())
        m_importance.push_back(m_model->gguf() ? importanceOf(m_sensitivity, layer) : nullptr);
}

Noise Predictor::noiseOfWeight(const Layer& layer, const LayerWeight& weight,
                               const Quantizer& quantizer, const Backend& backend,
                               const Job& job) const
{
    const Port port(layer.result, weight.input);
    std::unique_lock lock(m_remembering);
    for (const auto& [known, noise] : m_ofWeights[port]) {
        if (known == quantizer)
            return noise;
    }
    lock.unlock();
    const Noise noise = about("The weight " + inQuotes(weight.name), [&] {
        if (quantizer.scheme.isGgml())
            return noiseOfBlocks(m_sensitivity, layer, quantizer);
        return noiseOfRestored(
            m_sensitivity, layer, weight,
            backend.dequantize(
                quantizeInStages(weight.values, weight.axes, quantizer, backend, job).back()));
    });
    lock.lock();
    m_ofWeights[port].emplace_back(quantizer, noise);
    return noise;
}

std::vector<std::vector<QuantizerHarm>> Predictor::harmOfWeights(const Plan& plan,
                                                                 const Backend& backend,
                                                                 const Job& job) const
{
    const std::vector<Layer>& layers = m_model->layers();
    std::vector<std::vector<QuantizerHarm>> ofWeights(layers.size());
    std::uint64_t largest = 1;
    for (const Layer& layer : layers)
        largest = std::max(largest, layer.weightBytes());
    parallelFor(
        layers.size(),
        [&](std::size_t i) {
            job.throwIfCancelled();
            for (std::size_t k = 0; k < layers[i].weights.size(); ++k) {
                if (const std::optional<Quantizer>& quantizer = plan.layers[i].weights[k])
                    ofWeights[i].push_back(
                        {i, QuantizerKind::Weights, layers[i].weights[k].name,
                         plan.layers[i].asked.weights,
                         noiseOfWeight(layers[i], layers[i].weights[k], *quantizer, backend, job)});
            }
        },
        std::max<std::size_t>(mostBytesRounded / largest, 1));
    return ofWeights;
}

ChannelErrors Predictor::errorsInCalibration(const std::string& value,
                                             const ActivationSummary& summary,
                                             const ActivationParams& params,
                                             const Backend& backend) const
{
    std::unique_lock lock(m_remembering);
    for (const auto& [known, errors] : m_ofValues[value]) {
        if (known == params)
            return errors;
    }
    lock.unlock();
    ChannelErrors errors = errorsOf(summary, params, backend);
    lock.lock();
    m_ofValues[value].emplace_back(params, errors);
    return errors;
}

Prediction Predictor::predict(const Plan& plan,
                              const std::function<const Calibration*()>& calibration,
                              const Calibration* other, const Backend& backend,
                              const Job& job) const
{
    const std::vector<Layer>& layers = m_model->layers();
    Prediction prediction{.samples = m_sensitivity.samples,
                          .task = m_sensitivity.task,
                          .notPredicted = m_sensitivity.notPredicted,
                          .layers = std::vector<Prediction::OfLayer>(layers.size())};
    const auto add = [&](QuantizerHarm harm, const std::vector<std::size_t>& sharers) {
        Noise& noise = harm.noise ? *harm.noise : harm.noise.emplace();
        // Gradients that are not finite leave nothing of the signal.
        std::ranges::replace_if(
            noise.measures, [](double each) { return !std::isfinite(each); }, 1);
        if (m_sensitivity.work.contains(layers[harm.layer].result)) {
            prediction.whole += noise;
            Noise part = noise;
            std::ranges::for_each(
                part.measures, [&](double& each) { each /= static_cast<double>(sharers.size()); });
            for (const std::size_t layer : sharers) {
                prediction.layers[layer].noise += part;
                prediction.layers[layer].share = 0;
            }
        } else {
            harm.noise.reset();
        }
        harm.sharers = sharers;
        prediction.quantizers.push_back(std::move(harm));
    };

    for (const std::vector<QuantizerHarm>& ofLayer : harmOfWeights(plan, backend, job)) {
        for (const QuantizerHarm& harm : ofLayer)
            add(harm, {harm.layer});
    }

    std::vector<ValueQuantizer> roundings = QuantizerFinder(*m_model, plan).found;
    const auto isSummarized = [](const ValueQuantizer& rounding) {
        return !dynamicScaleOf(rounding.harm.scheme);
    };
    const Calibration* summaries =
        other == nullptr && std::ranges::any_of(roundings, isSummarized) ? calibration() : other;
    parallelFor(roundings.size(), [&](std::size_t i) {
        ValueQuantizer& rounding = roundings[i];
        const std::string& value = rounding.harm.tensor;
        const ActivationSummary* summary =
            summaries != nullptr && isSummarized(rounding) ? summaries->find(value) : nullptr;
        std::optional<ChannelErrors> errors;
        if (summary != nullptr)
            errors = other != nullptr
                ? errorsOf(*summary, *rounding.params, backend)
                : errorsInCalibration(value, *summary, *rounding.params, backend);
        rounding.harm.noise = noiseOfValue(rounding, m_sensitivity, errors);
    });
    for (const ValueQuantizer& rounding : roundings)
        add(rounding.harm,
            rounding.readers.empty() ? std::vector{rounding.harm.layer} : rounding.readers);
    shareOut(prediction, m_sensitivity.hasTaskLoss());
    return prediction;
}

} // namespace quantscope
