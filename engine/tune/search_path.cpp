#include "engine/tune/search_path.h"

#include "engine/diagnose/findings.h"
#include "engine/diagnose/screening.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// About what the nodes and names of one quantizer take in a file.
constexpr double bytesPerQuantizer = 250;

/// What quantized activations are worth, in bits for each of the layer's weights. They save no
/// bytes, but 8 bits on both sides give an integer kernel, and any are better than float on an NPU.
constexpr double integerKernelBits = 1.5;
constexpr double otherActivationBits = 0.125;

constexpr std::size_t mostLayersSingly = 32;

/// A scheme for one part of a layer.
struct PartChoice {
    Scheme scheme;
    double bytes = 0;
    double noise = 0;
};

void addOnce(std::vector<Scheme>& schemes, const Scheme& scheme)
{
    if (std::ranges::count(schemes, scheme) == 0)
        schemes.push_back(scheme);
}

std::vector<Scheme> weightSchemes(const Recipe& recipe)
{
    std::vector<Scheme> schemes{Scheme()};
    addOnce(schemes, recipe.weights);
    for (const char* text :
         {"int8:channel", "int8:tensor", "int4:block32:mse", "int4:channel:mse", "int16:channel"}) {
        const Scheme scheme = parseScheme(text, Role::Weight);
        const std::optional<Refusal> refusal =
            whyUnsupported(recipe.destination(), scheme, std::nullopt);
        addOnce(schemes, refusal ? refusal->nearest : scheme);
    }
    return schemes;
}

std::vector<Scheme> activationSchemes(const Recipe& recipe)
{
    std::vector<Scheme> schemes{Scheme()};
    const Scheme usual = defaultSchemes(recipe, true).activations;
    if (usual.isNone())
        return schemes;
    addOnce(schemes, usual);
    if (!usual.dynamic) {
        for (const char* method : {"minmax", "p99.99", "mse"})
            addOnce(schemes, withPart(usual, method, Role::Activation));
    }
    if (const Scheme wide = widened(usual, Role::Activation);
        !whyUnsupported(recipe.destination(), recipe.weights, wide))
        addOnce(schemes, wide);
    return schemes;
}

double weightCount(const Layer& layer)
{
    double count = 0;
    for (const LayerWeight& weight : layer.weights)
        count += static_cast<double>(weight.values.size());
    return count;
}

using Places = std::vector<std::size_t>;

/// The schemes to try on one layer, and then those that it can take.
struct LayerChoices {
    std::optional<Form> form;
    std::array<std::vector<Scheme>, 2> schemes; ///< For the weights, and for the activations.
    std::array<std::vector<PartChoice>, 2> measured;
};

double allowanceFor(const Layer& layer, const LayerSchemes& schemes, const Destination& destination)
{
    const bool hasByteWeights = layer.weights.empty()
        || (infoOf(schemes.weights.format).bits == 8
            && schemes.weights.granularity != Granularity::Block);
    // With other weights ONNX Runtime computes in float, and rounding would only slow it down.
    if (schemes.activations.isNone()
        || (!hasByteWeights && profileOf(destination.target).fusesQuantizers))
        return 0;
    return hasByteWeights && infoOf(schemes.activations.format).bits <= 8 ? integerKernelBits
                                                                          : otherActivationBits;
}

/// `size` is the number of weights by which the layer's speed counts.
std::vector<Option> combine(const Layer& layer, const LayerChoices& choices,
                            const Destination& destination, double size)
{
    const auto& [weights, activations] = choices.measured;
    std::vector<Option> options;
    for (const PartChoice& weight : weights) {
        for (const PartChoice& activation : activations) {
            const LayerSchemes schemes{weight.scheme, activation.scheme, choices.form};
            // Alone, rounded activations buy nothing.
            const bool isIdle = weights.size() > 1 && activations.size() > 1
                && weight.scheme.isNone() && !activation.scheme.isNone();
            if (!isIdle && !whyUnsupported(destination, layer, schemes))
                options.push_back(
                    {schemes, weight.bytes - (size * allowanceFor(layer, schemes, destination) / 8),
                     weight.noise + activation.noise});
        }
    }
    return options;
}

class OptionMeter {
public:
    OptionMeter(Trials& trials, std::vector<LayerChoices>& choices, Loss loss, Schedule& schedule)
        : m_trials(trials)
        , m_layers(trials.workspace().model().layers())
        , m_choices(choices)
        , m_loss(loss)
        , m_schedule(schedule)
    {
    }

    /// `part` is 0 for the weights and 1 for the activations.
    void measure(const Places& batch, std::size_t part)
    {
        Places open;
        for (const std::size_t place : batch) {
            const std::vector<Scheme>& schemes = m_choices[place].schemes.at(part);
            m_choices[place].measured.at(part).push_back(
                {schemes.front(), static_cast<double>(m_layers[place].weightBytes())});
            if (schemes.size() > 1)
                open.push_back(place);
        }
        if (open.empty())
            return;
        for (const Scheme& scheme :
             std::span(m_choices[open.front()].schemes.at(part)).subspan(1)) {
            m_schedule.begin("Trying schemes on the layers", 1);
            try {
                measure(open, part, scheme);
            } catch (const Error&) {
                // A scheme that the layers cannot take is no option.
                m_schedule.job().throwIfCancelled();
            }
        }
    }

private:
    void measure(Places layers, std::size_t part, const Scheme& scheme)
    {
        std::vector<LayerSchemes> all(m_layers.size());
        for (const std::size_t place : layers)
            all[place] = {part == 0 ? scheme : Scheme(), part == 0 ? Scheme() : scheme,
                          m_choices[place].form};
        const Job job = quietly(m_schedule.job());
        const Plan plan = m_trials.plan(all, job);
        const bool isAlone = layers.size() == 1;
        std::erase_if(layers,
                      [&plan](std::size_t place) { return !plan.layers[place].isQuantized(); });
        if (layers.empty())
            return;
        // Segments pay where every layer is tried.
        const Comparison figures = isAlone && m_layers.size() <= mostLayersSingly
            ? m_trials.runAlone(layers.front(), all[layers.front()], job)
            : m_trials.run(all, job);
        const double noise = m_loss == Loss::OfTask ? figures.taskLoss() : figures.loss;
        if (!std::isfinite(noise))
            return;
        for (const std::size_t place : layers) {
            PartChoice choice{
                scheme,
                std::min(bytesPerQuantizer, static_cast<double>(m_layers[place].weightBytes()) / 8),
                noise / static_cast<double>(layers.size())};
            for (const std::optional<Quantizer>& quantizer : plan.layers[place].weights)
                choice.bytes += quantizer ? quantizer->storedBits() / 8 : 0;
            m_choices[place].measured.at(part).push_back(choice);
        }
    }

    Trials& m_trials;
    const std::vector<Layer>& m_layers;
    std::vector<LayerChoices>& m_choices;
    Loss m_loss;
    Schedule& m_schedule;
};

std::vector<LayerChoices> choicesFor(const std::vector<Layer>& layers, const Recipe& recipe,
                                     Pins pins)
{
    const std::vector<LayerSchemes> asked = schemesByLayer(recipe, layers, true);
    std::vector isPinned(layers.size(), std::pair(pins.weights, pins.activations));
    const LayerPatterns patterns(layers);
    for (const Rule& rule : recipe.rules) {
        for (const std::size_t i : patterns.match(rule.match))
            isPinned[i] = {isPinned[i].first || rule.weights || rule.form,
                           isPinned[i].second || rule.activations || rule.form};
    }
    const std::vector<Scheme> weights = weightSchemes(recipe);
    const std::vector<Scheme> activations = activationSchemes(recipe);
    std::vector<LayerChoices> choices;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const LayerSchemes own = asked[i].relevantTo(layers[i]);
        if (!layers[i].feeds.empty() && own.isFloat())
            isPinned[i] = {true, true};
        choices.push_back(
            {own.form,
             {isPinned[i].first || layers[i].weights.empty() ? std::vector{own.weights} : weights,
              isPinned[i].second || layers[i].activations.empty() ? std::vector{own.activations}
                                                                  : activations}});
    }
    return choices;
}

std::vector<Places> batchesOf(const Trials& trials, const std::vector<LayerSchemes>& asked,
                              Schedule& schedule)
{
    constexpr std::size_t count = 8;
    const std::vector<Layer>& layers = trials.workspace().model().layers();
    Places rest(layers.size());
    std::iota(rest.begin(), rest.end(), 0);
    const bool isDeep = layers.size() > mostLayersSingly;
    const Places singles = isDeep ? findWorstLayers(trials, asked, count, schedule) : rest;
    std::vector<Places> batches;
    for (const std::size_t place : singles) {
        batches.push_back({place});
        std::erase(rest, place);
    }
    std::ranges::stable_sort(rest, {},
                             [&layers](std::size_t place) { return layers[place].weightBytes(); });
    for (std::size_t i = 0; i < count && !rest.empty(); ++i) {
        batches.push_back({rest.back()});
        rest.pop_back();
    }
    for (std::size_t i = 0; i < count && !rest.empty(); ++i)
        batches.emplace_back(rest.begin() + (i * rest.size() / count),
                             rest.begin() + ((i + 1) * rest.size() / count));
    return batches;
}

double yieldOf(const Option& from, const Option& to)
{
    return (from.noise - to.noise) / (to.cost - from.cost);
}

/// The lower convex hull, from the cheapest on: no other option is ever worth its cost.
std::vector<Option> efficient(std::vector<Option> options)
{
    std::ranges::stable_sort(
        options, {}, [](const Option& option) { return std::pair(option.cost, option.noise); });
    std::vector<Option> hull;
    for (const Option& option : options) {
        if (!hull.empty() && option.noise >= hull.back().noise)
            continue;
        while (hull.size() > 1
               && yieldOf(hull[hull.size() - 2], hull.back()) <= yieldOf(hull.back(), option))
            hull.pop_back();
        hull.push_back(option);
    }
    return hull;
}

} // namespace

std::vector<std::vector<Option>> measureOptions(Trials& trials, const Recipe& recipe, Pins pins,
                                                Loss loss, Schedule& schedule)
{
    const std::vector<Layer>& layers = trials.workspace().model().layers();
    const std::vector<LayerSchemes> asked = schemesByLayer(recipe, layers, true);
    std::vector<LayerChoices> choices = choicesFor(layers, recipe, pins);
    constexpr double runsOnThePath = 20;
    schedule.expect(runsOnThePath
                    + static_cast<double>(
                        std::min(layers.size(), mostLayersSingly)
                        * (weightSchemes(recipe).size() + activationSchemes(recipe).size() - 2)));
    OptionMeter meter(trials, choices, loss, schedule);
    for (const Places& batch : batchesOf(trials, asked, schedule)) {
        meter.measure(batch, 0);
        meter.measure(batch, 1);
    }

    double meanSize = 0;
    for (const Layer& layer : layers)
        meanSize += weightCount(layer) / static_cast<double>(layers.size());
    std::vector<std::vector<Option>> options;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const Layer& layer = layers[i];
        // A product of two activations counts as a small layer.
        options.push_back(
            combine(layer, choices[i], trials.destination(),
                    layer.weights.empty() ? std::max(meanSize / 8, 1.0) : weightCount(layer)));
        if (options.back().empty())
            options.back().push_back({asked[i].relevantTo(layer)});
    }
    return options;
}

SearchPath::SearchPath(const std::vector<std::vector<Option>>& options)
{
    for (std::size_t layer = 0; layer < options.size(); ++layer) {
        const std::vector<Option> hull = efficient(options[layer]);
        m_start.push_back(hull.front().schemes);
        for (std::size_t i = 1; i < hull.size(); ++i)
            m_steps.push_back({layer, hull[i].schemes, yieldOf(hull[i - 1], hull[i])});
    }
    std::ranges::stable_sort(m_steps, std::greater(), &Step::yield);
    if (!m_steps.empty() && std::ranges::all_of(at(m_steps.size()), &LayerSchemes::isFloat))
        m_steps.pop_back();
}

std::vector<LayerSchemes> SearchPath::at(std::size_t place) const
{
    std::vector<LayerSchemes> schemes = m_start;
    for (const Step& step : std::span(m_steps).first(place))
        schemes[step.layer] = step.schemes;
    return schemes;
}

Recipe SearchPath::recipeAt(std::size_t place, Recipe base, const std::vector<Layer>& layers) const
{
    const std::vector<LayerSchemes> schemes = at(place);
    const auto commonest = [&](Scheme LayerSchemes::* part, Role role) {
        std::map<std::string, std::size_t> counts;
        for (const LayerSchemes& each : schemes)
            ++counts[toString(each.*part, role)];
        return parseScheme(
            std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
                ->first,
            role);
    };
    base.weights = commonest(&LayerSchemes::weights, Role::Weight);
    base.activations = commonest(&LayerSchemes::activations, Role::Activation);
    const std::vector<LayerSchemes> given = schemesByLayer(base, layers, true);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (given[i].relevantTo(layers[i]) != schemes[i])
            base.rules.push_back({layers[i].id, schemes[i].weights, schemes[i].activations});
    }
    return base;
}

} // namespace quantscope
