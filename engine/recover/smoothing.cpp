#include "engine/recover/graph_scaler.h"
#include "engine/recover/rotation.h"
#include "engine/recover/scaled_layer.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// How much of the input's unevenness moves into the weights. The first is for a plan that offers
/// nothing to judge by.
constexpr std::array strengths{0.5F, 0.25F, 0.375F, 0.625F, 0.75F, 0.875F};

/// Before a rotation, a Mul must lower the noise by this factor, 1.5 dB, to be worth its time.
constexpr double leastGainForMul = 1.4;

/// A channel that calibration has seen little of may yet be as wide as the others, so none counts
/// for less than a quarter of the median.
std::vector<float> withFloor(std::vector<float> magnitudes)
{
    std::vector<float> live = magnitudes;
    std::erase(live, 0);
    std::ranges::sort(live);
    const float least = live.empty() ? 1 : std::max(live[live.size() / 2] / 4, FLT_MIN);
    for (float& magnitude : magnitudes)
        magnitude = std::max(magnitude, least);
    return magnitudes;
}

/// With a geometric mean of 1, so that the tensors keep their sizes on the whole.
std::vector<float> scalesFor(const std::vector<float>& inputs, const std::vector<float>& weights,
                             float strength)
{
    std::vector<double> logs(inputs.size());
    for (std::size_t i = 0; i < logs.size(); ++i)
        logs[i] = (strength * std::log(inputs[i])) - ((1 - strength) * std::log(weights[i]));
    const double mean =
        std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
    std::vector<float> scales(logs.size());
    std::ranges::transform(logs, scales.begin(), [mean](double log) {
        return static_cast<float>(std::clamp(std::exp(log - mean), 1e-4, 1e4));
    });
    return scales;
}

/// Whether dividing the layer's output channels leaves its codes as they are.
bool scalesEachChannel(const Layer& layer, const LayerPlan& plan)
{
    const auto isPerChannel = [&layer](const Scheme& stage) {
        const bool isAlongChannels = stage.axis
            ? static_cast<std::int64_t>(
                  resolveAxis(*stage.axis, layer.weights.front().values.rank()))
                == layer.weights.front().axes.channel
            : stage.granularity == Granularity::Channel;
        return stage.granularity == (isAlongChannels ? Granularity::Channel : Granularity::Block)
            && stage.method != RangeMethod::Fixed && stage.method != RangeMethod::Clip;
    };
    return !plan.quantizesWeights()
        || std::ranges::all_of(plan.asked.weights.stages(), isPerChannel);
}

/// The layers that read one value, and get one set of scales.
class Readers {
public:
    Readers(const RescalingInput& input, std::vector<std::size_t> places)
        : m_input(input)
        , m_places(std::move(places))
        , m_path(pathToInput())
    {
        for (const std::size_t place : m_places)
            m_layers.emplace_back(input, place);
    }

    void smooth(float limit, GraphScaler& scaler, std::vector<RecoveryNote>& notes)
    {
        const bool isCoded = m_input.plan.coded.contains(value());
        if (isCoded && !m_path) {
            for (const std::size_t place : m_places)
                notes[place].detail = "its input is rounded before a scale could be applied";
            return;
        }
        if (m_input.rotatesNext && !whyNotRotatable(m_input, m_places.front())) {
            balanceForRotation(scaler, notes);
            return;
        }
        const std::vector<float> inputs = withFloor(m_layers.front().inputMagnitudes());
        const std::vector<float> weights = withFloor(weightMagnitudes());
        const std::vector<double> before = noiseUnder(m_layers.front().inputScales);
        for (ScaledLayer& layer : m_layers)
            layer.isRoundedTwice = isCoded && m_path && !m_path->ceilings.empty();

        std::optional<float> best;
        std::vector<double> after = before;
        for (const float strength : strengths) {
            if (strength > limit)
                continue;
            const std::vector<double> noise = noiseUnder(scalesFor(inputs, weights, strength));
            if (std::ranges::equal(noise, before, std::less_equal())
                && (!best || sumOf(noise) < sumOf(after))) {
                best = strength;
                after = noise;
            }
        }
        const bool helps =
            best && (!m_input.isJudged() || isClearGain(sumOf(before), sumOf(after)));
        if (helps)
            scaler.scale(m_places, m_path, scalesFor(inputs, weights, *best));
        for (std::size_t i = 0; i < m_places.size(); ++i) {
            RecoveryNote& note = notes[m_places[i]];
            note.isApplied = helps;
            note.detail = helps ? describe(*best) : "it would gain too little";
            if (helps && m_input.isJudged())
                note.figures = figuresOf(before[i], after[i]);
        }
    }

private:
    /// Once all channels are mixed, the noise goes by the input's whole energy times the weights'.
    /// That product is least where each channel has the same RMS in both.
    void balanceForRotation(GraphScaler& scaler, std::vector<RecoveryNote>& notes)
    {
        const ScaledLayer& layer = m_layers.front();
        std::vector<float> inputs(layer.inputScales.size());
        std::vector<float> weights(inputs.size());
        for (const ScaledLayer& each : m_layers)
            std::ranges::transform(weights, each.inputImportance(), weights.begin(), std::plus());
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            inputs[i] = static_cast<float>(
                std::sqrt(layer.variances()[i] + (layer.means()[i] * layer.means()[i])));
            weights[i] = std::sqrt(weights[i]);
        }
        inputs = withFloor(inputs);
        weights = withFloor(weights);
        const auto dot = [](const std::vector<float>& a, const std::vector<float>& b) {
            return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
        };
        const double gain =
            dot(inputs, inputs) * dot(weights, weights) / std::pow(dot(inputs, weights), 2);
        const bool helps = m_path ? isClearGain(gain, 1) : gain > leastGainForMul;
        if (helps)
            scaler.scale(m_places, m_path, scalesFor(inputs, weights, strengths.front()));
        for (const std::size_t place : m_places) {
            notes[place].isApplied = helps;
            notes[place].detail = helps ? describe(strengths.front()) : "it would gain too little";
        }
    }

    [[nodiscard]] static double sumOf(const std::vector<double>& values)
    {
        return std::accumulate(values.begin(), values.end(), 0.0);
    }

    [[nodiscard]] const Layer& first() const { return m_input.model.layers()[m_places.front()]; }
    [[nodiscard]] const std::string& value() const { return first().activations.front().name; }

    [[nodiscard]] std::optional<ScalePath> pathToInput() const
    {
        const Model& model = m_input.model;
        if (!isReadOnlyBy(model, m_places))
            return std::nullopt;
        std::optional<ScalePath> path = findScalePath(model, first());
        if (path && path->layer
            && !scalesEachChannel(model.layers()[*path->layer], m_input.plan.layers[*path->layer]))
            return std::nullopt;
        return path;
    }

    [[nodiscard]] std::vector<float> weightMagnitudes() const
    {
        std::vector<float> greatest(m_layers.front().inputScales.size());
        for (const ScaledLayer& layer : m_layers)
            std::ranges::transform(greatest, layer.weightsByInput(), greatest.begin(),
                                   std::ranges::max);
        return greatest;
    }

    [[nodiscard]] std::vector<double> noiseUnder(const std::vector<float>& scales)
    {
        std::vector<double> noise;
        for (ScaledLayer& layer : m_layers) {
            layer.inputScales = scales;
            noise.push_back(layer.noise());
        }
        return noise;
    }

    [[nodiscard]] std::string describe(float strength) const
    {
        if (!m_path)
            return concat("strength ", strength, ", by a Mul");
        const Node& source = m_input.model.graph().nodes[m_path->source];
        return concat("strength ", strength, ", folded into ",
                      inQuotes(source.name.empty() ? source.output() : source.name));
    }

    const RescalingInput& m_input;
    std::vector<std::size_t> m_places;
    std::optional<ScalePath> m_path;
    std::vector<ScaledLayer> m_layers;
};

} // namespace

Rescaled smooth(const RescalingInput& input, float limit)
{
    const std::vector<Layer>& layers = input.model.layers();
    std::vector<RecoveryNote> notes;
    std::map<std::string, std::vector<std::size_t>> readers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        std::optional<std::string> reason = whyNotScalable(input, i);
        if (!reason && LayerMatrix(input.model, layers[i]).inputs() == 1)
            reason = "its input has a single channel";
        notes.push_back({layers[i].id, RecoveryStep::Smooth, false, reason.value_or("")});
        if (!reason)
            readers[layers[i].activations.front().name].push_back(i);
    }
    GraphScaler scaler(input.model);
    std::size_t done = 0;
    for (const auto& [value, places] : readers) {
        input.job.report("Smoothing", done++, readers.size());
        Readers(input, places).smooth(limit, scaler, notes);
    }
    return input.withNotes(std::move(scaler).finish(), std::move(notes));
}

} // namespace quantscope
