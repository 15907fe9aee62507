#include "engine/allocate/options.h"

#include "engine/plan/layer_patterns.h"
#include "engine/plan/plan_bytes.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

/// In multiply-adds, as measured on the arena: what any node costs, and each element that it
/// writes.
constexpr double timeOfNode = 50'000;
constexpr double timeOfElement = 8;
/// A rotation's matrix stays in the cache, so it costs DINOv2 only 4% of its time.
constexpr double timeOfSmallProduct = 0.5;

double layerTimeOf(const Model& model, const Plan& plan, std::size_t place,
                   const Sensitivity& sensitivity)
{
    const auto work = sensitivity.work.find(model.layers()[place].result);
    if (work == sensitivity.work.end())
        return 0;
    if (const auto timeIn = profileOf(plan.destination.target).layerTime)
        return timeIn(model, plan, place, work->second);
    const LayerPlan& layer = plan.layers[place];
    const bool isOnCodes =
        layer.quantizesInputs() && (layer.weights.empty() || layer.quantizesWeights());
    const int bits =
        std::max({8, infoOf(layer.asked.activations.format).bits,
                  layer.weights.empty() ? 0 : infoOf(layer.asked.weights.format).bits});
    return work->second.multiplyAdds * (isOnCodes ? (bits + 8.0) / 32 : 1);
}

/// Gives the layers an entry of the menu, but for what is pinned.
class MenuReader {
public:
    MenuReader(const Workspace& workspace, const Approach& approach, const Sensitivity& sensitivity)
        : m_layers(workspace.model().layers())
        , m_destination(approach.base.destination())
        , m_given(schemesByLayer(approach.base, m_layers, true))
        , m_pins(m_layers.size())
    {
        const LayerPatterns patterns(m_layers);
        for (const Rule& rule : approach.base.rules) {
            for (const std::size_t i : patterns.match(rule.match)) {
                m_pins[i].weights = m_pins[i].weights || rule.weights || rule.form;
                m_pins[i].activations = m_pins[i].activations || rule.activations || rule.form;
            }
        }
        // Nothing is known of a layer that the data never runs, so it gets only 8-bit weights.
        const auto safe = std::ranges::find_if(approach.menu, [](const LayerSchemes& entry) {
            return entry.activations.isNone() && !entry.isFloat();
        });
        for (std::size_t i = 0; i < m_layers.size(); ++i) {
            if (sensitivity.work.contains(m_layers[i].result))
                continue;
            if (safe != approach.menu.end() && !m_given[i].isFloat())
                m_given[i] = schemesOf(i, *safe).value_or(m_given[i]);
            m_pins[i] = {true, true};
        }
    }

    [[nodiscard]] const std::vector<LayerSchemes>& given() const { return m_given; }

    /// Nothing where the layer cannot take them.
    [[nodiscard]] std::optional<LayerSchemes> schemesOf(std::size_t layer, LayerSchemes entry) const
    {
        const LayerSchemes& given = m_given[layer];
        const Pins& pins = m_pins[layer];
        if (pins.weights && pins.activations)
            return given;
        entry = {pins.weights ? given.weights : entry.weights,
                 pins.activations ? given.activations : entry.activations, entry.form,
                 given.values};
        if (!entry.isFloat() && whyUnsupported(m_destination, m_layers[layer], entry))
            return std::nullopt;
        return entry;
    }

private:
    const std::vector<Layer>& m_layers;
    Destination m_destination;
    std::vector<LayerSchemes> m_given;
    std::vector<Pins> m_pins;
};

} // namespace

std::vector<Unit> optionsFor(const Workspace& workspace, const Approach& approach, bool withNoise,
                             const Job& job)
{
    const Model& model = workspace.model();
    const Sensitivity& sensitivity = workspace.sensitivity(job);
    const MenuReader reader(workspace, approach, sensitivity);
    std::vector<Unit> units;
    for (std::vector<std::size_t>& group : groupsSharingWeights(model))
        units.push_back({std::move(group)});
    const auto addOptions = [&](const std::vector<LayerSchemes>& schemes) {
        const Plan plan = workspace.plan(schemes, approach.base.destination(), quietly(job));
        const Prediction prediction =
            withNoise ? workspace.predict(plan, quietly(job)) : Prediction();
        for (Unit& unit : units) {
            Unit::Option option;
            option.cost.bytes = estimateBytes(model, plan, unit.layers);
            for (const std::size_t i : unit.layers) {
                option.schemes.push_back(schemes[i]);
                option.cost.time += layerTimeOf(model, plan, i, sensitivity);
                option.cost.noise += withNoise ? prediction.layers[i].noise : Noise();
            }
            unit.options.push_back(std::move(option));
        }
    };
    addOptions(reader.given());
    for (const LayerSchemes& entry : approach.menu) {
        std::vector<LayerSchemes> schemes = reader.given();
        for (std::size_t i = 0; i < schemes.size(); ++i)
            schemes[i] = reader.schemesOf(i, entry).value_or(schemes[i]);
        // A scheme that one of the weights cannot take is no option.
        if (schemes != reader.given())
            unlessRefused([&] { addOptions(schemes); });
    }
    return units;
}

Cost fixedCostOf(const Workspace& workspace, const Job& job)
{
    const Model& model = workspace.model();
    const Sensitivity& sensitivity = workspace.sensitivity(job);
    std::map<std::string, LayerWork> others = sensitivity.work;
    for (const Layer& layer : model.layers())
        others.erase(layer.result);
    double time = (timeOfNode * sensitivity.nodesRun) + (timeOfElement * sensitivity.otherElements);
    for (const auto& [result, work] : others)
        time += timeOfSmallProduct * work.multiplyAdds;
    return {bytesBesideWeights(model), time};
}

double timeOf(const Workspace& workspace, const Plan& plan, const Job& job)
{
    double time = fixedCostOf(workspace, job).time;
    for (std::size_t i = 0; i < plan.layers.size(); ++i)
        time += layerTimeOf(workspace.model(), plan, i, workspace.sensitivity(job));
    return time;
}

} // namespace quantscope
