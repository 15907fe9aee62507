#include "engine/recover/graph_scaler.h"
#include "engine/recover/scaled_layer.h"

#include <algorithm>
#include <ranges>

namespace quantscope {
namespace {

/// In a chain, each pair unsettles its neighbours.
constexpr std::size_t sweeps = 4;

/// A channel that is all but dead would otherwise be raised without limit.
constexpr float greatestScale = 1024;

/// One layer that alone feeds another.
struct Pair {
    std::size_t first;
    std::size_t second;
    ScalePath path;
    bool isScaled = false;
};

class Equalizer {
public:
    explicit Equalizer(const RescalingInput& input)
        : m_input(input)
    {
        const Model& model = input.model;
        for (std::size_t i = 0; i < model.layers().size(); ++i) {
            const Layer& layer = model.layers()[i];
            if (whyNotScalable(input, i) || !model.index().soleUse(layer.activations.front().name))
                continue;
            const std::optional<ScalePath> path = findScalePath(model, layer);
            if (!path || !path->layer || whyNotScalable(input, *path->layer))
                continue;
            const Pair& pair = m_pairs.emplace_back(Pair{*path->layer, i, *path});
            m_layers.try_emplace(pair.first, input, pair.first);
            m_layers.try_emplace(pair.second, input, pair.second);
        }
        for (const Pair& pair : m_pairs | std::views::reverse)
            m_layers.at(pair.first).importance = m_layers.at(pair.second).inputImportance();
        for (const auto& [place, layer] : m_layers)
            m_noiseBefore[place] = layer.noise();
        m_noise = m_noiseBefore;
    }

    [[nodiscard]] Rescaled run() &&
    {
        for (std::size_t i = 0; i < sweeps * m_pairs.size(); ++i) {
            m_input.job.report("Equalizing", i, sweeps * m_pairs.size());
            balance(m_pairs[i % m_pairs.size()]);
        }
        GraphScaler scaler(m_input.model);
        for (const Pair& pair : m_pairs) {
            if (pair.isScaled)
                scaler.scale({&pair.second, 1}, pair.path, m_layers.at(pair.second).inputScales);
        }
        Rescaled result{std::move(scaler).finish()};
        for (std::size_t i = 0; i < m_input.model.layers().size(); ++i) {
            if (RecoveryNote note = noteOn(i); note.isApplied || m_input.concerns(i))
                result.notes.push_back(std::move(note));
        }
        return result;
    }

private:
    /// The scales that go `share` of the way to equal ranges, on a logarithmic axis.
    [[nodiscard]] std::vector<float> scalesFor(const Pair& pair, float share) const
    {
        const ScaledLayer& second = m_layers.at(pair.second);
        const std::vector<float> before = m_layers.at(pair.first).weightsByOutput();
        const std::vector<float> after = second.weightsByInput();
        std::vector<float> scales = second.inputScales;
        for (std::size_t i = 0; i < scales.size(); ++i) {
            if (before[i] > 0 && after[i] > 0)
                scales[i] = std::clamp(scales[i] * std::pow(before[i] / after[i], share / 2),
                                       1 / greatestScale, greatestScale);
        }
        return scales;
    }

    void setScales(const Pair& pair, const std::vector<float>& scales, bool isScaled)
    {
        ScaledLayer& second = m_layers.at(pair.second);
        m_layers.at(pair.first).outputScales = second.inputScales = scales;
        second.isRoundedTwice = isScaled && !pair.path.ceilings.empty()
            && m_input.plan.coded.contains(m_input.model.layers()[pair.first].result);
    }

    void balance(Pair& pair)
    {
        for (const float share : {1.0F, 0.5F}) {
            const std::vector<float> old = m_layers.at(pair.second).inputScales;
            setScales(pair, scalesFor(pair, share), true);
            const double first = m_layers.at(pair.first).noise();
            const double second = m_layers.at(pair.second).noise();
            const double before = m_noise[pair.first] + m_noise[pair.second];
            if (!m_input.isJudged()
                || (pair.isScaled ? first + second < before
                                  : isClearGain(before, first + second))) {
                pair.isScaled = true;
                m_noise[pair.first] = first;
                m_noise[pair.second] = second;
                return;
            }
            setScales(pair, old, pair.isScaled);
        }
    }

    [[nodiscard]] RecoveryNote noteOn(std::size_t layer) const
    {
        const std::vector<Layer>& layers = m_input.model.layers();
        RecoveryNote note{layers[layer].id, RecoveryStep::Equalize};
        std::vector<std::string> partners;
        for (const Pair& pair : m_pairs) {
            if (pair.isScaled && (pair.first == layer || pair.second == layer))
                partners.push_back(inQuotes(layers[pair.first + pair.second - layer].id));
        }
        note.isApplied = !partners.empty();
        if (note.isApplied)
            note.detail = "balanced with " + listOf(partners);
        else if (m_layers.contains(layer))
            note.detail = "it and its neighbour would gain too little";
        else
            note.detail = whyNotScalable(m_input, layer)
                              .value_or("no scale can pass between it and another layer");
        if (note.isApplied && m_input.isJudged())
            note.figures = figuresOf(m_noiseBefore.at(layer), m_noise.at(layer));
        return note;
    }

    const RescalingInput& m_input;
    std::vector<Pair> m_pairs;
    std::map<std::size_t, ScaledLayer> m_layers;
    std::map<std::size_t, double> m_noiseBefore;
    std::map<std::size_t, double> m_noise;
};

} // namespace

Rescaled equalize(const RescalingInput& input)
{
    return Equalizer(input).run();
}

} // namespace quantscope
