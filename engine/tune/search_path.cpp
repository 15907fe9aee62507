#include "engine/tune/search_path.h"

#include "engine/diagnose/findings.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

/// About what the nodes and names of one quantizer take in a file.
constexpr double bytesPerQuantizer = 250;

/// What quantized activations are worth, in bits for each of the layer's weights. They save no
/// bytes, but 8 bits on both sides give an integer kernel, and any are better than float on an NPU.
constexpr double integerKernelBits = 1.5;
constexpr double otherActivationBits = 0.125;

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

class LayerSearch {
public:
    LayerSearch(Trials& trials, std::size_t place, std::optional<Form> form, Loss loss,
                const Job& job)
        : m_trials(trials)
        , m_loss(loss)
        , m_place(place)
        , m_form(form)
        , m_layer(trials.workspace().model().layers()[place])
        , m_job(job)
    {
    }

    /// Without those that the layer cannot take, or that make an output not finite.
    [[nodiscard]] std::vector<PartChoice> measure(const std::vector<Scheme>& schemes,
                                                  Role role) const
    {
        std::vector<PartChoice> candidates;
        for (const Scheme& scheme : schemes) {
            try {
                if (const std::optional<PartChoice> candidate =
                        measure(scheme, role, schemes.size() == 1))
                    candidates.push_back(*candidate);
            } catch (const Error&) {
                m_job.throwIfCancelled();
                if (schemes.size() == 1)
                    throw;
            }
        }
        return candidates;
    }

    /// `size` is the number of weights by which the layer's speed counts.
    [[nodiscard]] std::vector<Option> combine(const std::vector<PartChoice>& weights,
                                              const std::vector<PartChoice>& activations,
                                              double size) const
    {
        std::vector<Option> options;
        for (const PartChoice& weight : weights) {
            for (const PartChoice& activation : activations) {
                const LayerSchemes schemes{weight.scheme, activation.scheme, m_form};
                // Alone, rounded activations buy nothing.
                const bool isIdle = weights.size() > 1 && activations.size() > 1
                    && weight.scheme.isNone() && !activation.scheme.isNone();
                if (!isIdle && !whyUnsupported(m_trials.destination(), m_layer, schemes))
                    options.push_back({schemes, weight.bytes - (size * allowanceFor(schemes) / 8),
                                       weight.noise + activation.noise});
            }
        }
        return options;
    }

private:
    [[nodiscard]] std::optional<PartChoice> measure(const Scheme& scheme, Role role,
                                                    bool isOnlyChoice) const
    {
        const auto floatBytes = static_cast<double>(m_layer.weightBytes());
        if (scheme.isNone() || isOnlyChoice)
            return PartChoice{scheme, floatBytes, 0};
        const LayerSchemes schemes = role == Role::Weight ? LayerSchemes{scheme, {}, m_form}
                                                          : LayerSchemes{{}, scheme, m_form};
        const LayerPlan plan = m_trials.planAlone(m_place, schemes, m_job).layers[m_place];
        if (!plan.isQuantized())
            return std::nullopt;
        const Comparison alone = m_trials.runAlone(m_place, schemes, m_job);
        if (!std::isfinite(alone.loss))
            return std::nullopt;
        PartChoice candidate{scheme, std::min(bytesPerQuantizer, floatBytes / 8),
                             m_loss == Loss::OfTask ? alone.task.loss.value_or(alone.loss)
                                                    : alone.loss};
        for (const std::optional<Quantizer>& quantizer : plan.weights)
            candidate.bytes += quantizer ? quantizer->storedBits() / 8 : 0;
        return std::isfinite(candidate.noise) ? std::optional(candidate) : std::nullopt;
    }

    [[nodiscard]] double allowanceFor(const LayerSchemes& schemes) const
    {
        const bool hasByteWeights = m_layer.weights.empty()
            || (infoOf(schemes.weights.format).bits == 8
                && schemes.weights.granularity != Granularity::Block);
        // With other weights ONNX Runtime computes in float, and rounding would only slow it down.
        if (schemes.activations.isNone()
            || (!hasByteWeights && profileOf(m_trials.destination().target).fusesQuantizers))
            return 0;
        return hasByteWeights && infoOf(schemes.activations.format).bits <= 8 ? integerKernelBits
                                                                              : otherActivationBits;
    }

    Trials& m_trials;
    Loss m_loss;
    std::size_t m_place;
    std::optional<Form> m_form;
    const Layer& m_layer;
    const Job& m_job;
};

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

std::vector<std::vector<Option>> measureOptions(Trials& trials, const Recipe& recipe,
                                                const Job& job, Loss loss)
{
    const std::vector<Layer>& layers = trials.workspace().model().layers();
    const std::vector<LayerSchemes> asked = schemesByLayer(recipe, layers, true);
    std::vector weights(layers.size(), weightSchemes(recipe));
    std::vector activations(layers.size(), activationSchemes(recipe));
    const LayerPatterns patterns(layers);
    for (const Rule& rule : recipe.rules) {
        for (const std::size_t i : patterns.match(rule.match)) {
            if (rule.weights || rule.form)
                weights[i] = {asked[i].weights};
            if (rule.activations || rule.form)
                activations[i] = {asked[i].activations};
        }
    }

    double meanSize = 0;
    for (const Layer& layer : layers)
        meanSize += weightCount(layer) / static_cast<double>(layers.size());
    std::vector<std::vector<Option>> options;
    const std::vector<Scheme> none{Scheme()};
    for (std::size_t i = 0; i < layers.size(); ++i) {
        job.report("Trying schemes on each layer", i, layers.size());
        const Layer& layer = layers[i];
        const LayerSearch search(trials, i, asked[i].form, loss, job);
        // A product of two activations counts as a small layer.
        options.push_back(search.combine(
            search.measure(layer.weights.empty() ? none : weights[i], Role::Weight),
            search.measure(layer.activations.empty() ? none : activations[i], Role::Activation),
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

} // namespace quantscope
