#include "engine/allocate/allocation.h"

#include "engine/plan/layer_patterns.h"

#include <algorithm>

namespace quantscope {
namespace {

Cost leastCostAmong(const std::vector<Unit>& units, Cost total)
{
    for (const Unit& unit : units) {
        const auto least = [&unit](double Cost::* part) {
            return std::ranges::min(
                       unit.options, {},
                       [part](const Unit::Option& option) { return option.cost.*part; })
                       .cost
                .*part;
        };
        total.bytes += least(&Cost::bytes);
        total.time += least(&Cost::time);
    }
    return total;
}

/// The objective's logarithms of size and time, taken as straight lines at their least.
class Prices {
public:
    Prices(const Objective& objective, const Cost& least)
    {
        // Under a limit, bytes are what there is to spend, whatever they are worth below it. Time
        // always counts a little, so that the faster of two equal options is taken.
        const Objective::Rates& rates = objective.rates();
        const bool isLimited = objective.hasGoalFor(Figure::Size);
        m_ofByte =
            (isLimited ? std::max(rates.speed, 100.0) : rates.size) / std::max(least.bytes, 1.0);
        m_ofTime = std::max(rates.speed, 1.0) / std::max(least.time, 1.0);
    }

    [[nodiscard]] double priceOf(const Unit::Option& option) const
    {
        return (m_ofByte * option.cost.bytes) + (m_ofTime * option.cost.time);
    }
    [[nodiscard]] static double lossOf(const Unit::Option& option)
    {
        return option.cost.noise.ofOutputs() + option.cost.noise.ofTask();
    }
    [[nodiscard]] double yieldOf(const Unit::Option& from, const Unit::Option& to) const
    {
        return (lossOf(from) - lossOf(to)) / (priceOf(to) - priceOf(from));
    }

    /// The lower convex hull, from the cheapest on.
    [[nodiscard]] std::vector<Unit::Option> efficient(std::vector<Unit::Option> options) const
    {
        std::ranges::stable_sort(options, {}, [this](const Unit::Option& option) {
            return std::pair(priceOf(option), lossOf(option));
        });
        std::vector<Unit::Option> hull;
        for (const Unit::Option& option : options) {
            if (!hull.empty() && lossOf(option) >= lossOf(hull.back()))
                continue;
            while (hull.size() > 1
                   && yieldOf(hull[hull.size() - 2], hull.back()) <= yieldOf(hull.back(), option))
                hull.pop_back();
            hull.push_back(option);
        }
        return hull;
    }

private:
    double m_ofByte = 0;
    double m_ofTime = 0;
};

using LayerGroups = std::vector<std::pair<LayerSchemes, std::vector<std::size_t>>>;

void addToGroup(LayerGroups& groups, const LayerSchemes& schemes, std::size_t layer)
{
    const auto same = std::ranges::find(groups, schemes, &LayerGroups::value_type::first);
    (same != groups.end() ? *same : groups.emplace_back(schemes, std::vector<std::size_t>()))
        .second.push_back(layer);
}

} // namespace

Allocation::Allocation(const Workspace& workspace, const Approach& approach,
                       const Objective& objective, const Job& job)
    : m_layers(workspace.model().layers())
    , m_base(approach.base)
{
    Recipe rewriting = m_base;
    rewriting.recover = m_base.recover.rewriting();
    // A rewritten model is as large as the float one, so it is not kept.
    const Workspace source = workspace.withOwnCaches().recovered(rewriting, job);
    m_units = optionsFor(source, approach, true, job);
    const Cost fixed = fixedCostOf(source, job);
    const Prices prices(objective, leastCostAmong(m_units, fixed));
    for (std::size_t unit = 0; unit < m_units.size(); ++unit) {
        std::vector<Unit::Option>& options = m_units[unit].options;
        options = prices.efficient(std::move(options));
        for (std::size_t i = 1; i < options.size(); ++i)
            m_steps.push_back({unit, i, prices.yieldOf(options[i - 1], options[i])});
    }
    std::ranges::stable_sort(m_steps, std::greater(), &Step::yield);
    if (const std::optional<double> limit = objective.maxBytes()) {
        double room = *limit - fixed.bytes;
        for (const Unit& unit : m_units)
            room -= unit.options.front().cost.bytes;
        packInto(room);
    }
    const auto isInFloat = [this](std::size_t place) {
        return std::ranges::equal(schemesAt(place), m_layers,
                                  [](const LayerSchemes& schemes, const Layer& layer) {
                                      return schemes.relevantTo(layer).isFloat();
                                  });
    };
    if (!m_steps.empty() && isInFloat(m_steps.size()))
        m_steps.pop_back();

    // The sums run from the accurate end, where subtracting a great noise would leave no digits.
    std::vector<std::size_t> chosen(m_units.size());
    for (const Step& step : m_steps)
        chosen[step.unit] = step.option;
    Cost total = fixed;
    const auto add = [&](std::size_t unit, double sign) {
        const Cost& cost = m_units[unit].options[chosen[unit]].cost;
        total.bytes += sign * cost.bytes;
        total.time += sign * cost.time;
        std::ranges::transform(
            total.noise.measures, cost.noise.measures, total.noise.measures.begin(),
            [sign](double sum, double term) { return std::max(sum + (sign * term), 0.0); });
    };
    for (std::size_t unit = 0; unit < m_units.size(); ++unit)
        add(unit, 1);
    m_costs.assign(m_steps.size() + 1, total);
    for (std::size_t place = m_steps.size(); place-- > 0;) {
        add(m_steps[place].unit, -1);
        --chosen[m_steps[place].unit];
        add(m_steps[place].unit, 1);
        m_costs[place] = total;
    }
}

/// A step may be a large part of the room, such as that of an embedding table. A path that stops
/// before it leaves the room unused, so the steps that fit go first. They are chosen either without
/// that step or around it, whichever removes more noise.
void Allocation::packInto(double room)
{
    struct Packing {
        std::vector<Step> taken;
        std::vector<Step> left;
        double gain = 0;
    };
    const auto pack = [&](const std::vector<Step>& steps) {
        Packing packing;
        std::vector<std::size_t> chosen(m_units.size());
        double unused = room;
        for (const Step& step : steps) {
            const Unit::Option& from = m_units[step.unit].options[step.option - 1];
            const Unit::Option& to = m_units[step.unit].options[step.option];
            const double bytes = to.cost.bytes - from.cost.bytes;
            if (chosen[step.unit] + 1 != step.option || bytes > unused) {
                packing.left.push_back(step);
                continue;
            }
            packing.taken.push_back(step);
            packing.gain += Prices::lossOf(from) - Prices::lossOf(to);
            chosen[step.unit] = step.option;
            unused -= bytes;
        }
        return packing;
    };
    Packing best = pack(m_steps);
    if (best.left.empty())
        return;
    const Step misfit = best.left.front();
    std::ranges::stable_partition(m_steps, [&misfit](const Step& step) {
        return step.unit == misfit.unit && step.option <= misfit.option;
    });
    if (Packing around = pack(m_steps); around.gain > best.gain)
        best = std::move(around);
    m_steps = std::move(best.taken);
    m_steps.insert(m_steps.end(), best.left.begin(), best.left.end());
}

std::vector<LayerSchemes> Allocation::schemesAt(std::size_t place) const
{
    std::vector<std::size_t> chosen(m_units.size());
    for (const Step& step : std::span(m_steps).first(place))
        chosen[step.unit] = step.option;
    std::vector<LayerSchemes> schemes(m_layers.size());
    for (std::size_t unit = 0; unit < m_units.size(); ++unit) {
        for (std::size_t i = 0; const std::size_t layer : m_units[unit].layers)
            schemes[layer] = m_units[unit].options[chosen[unit]].schemes[i++];
    }
    return schemes;
}

Recipe Allocation::recipeAt(std::size_t place) const
{
    const std::vector<LayerSchemes> schemes = schemesAt(place);
    LayerGroups usual;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].form && !schemes[i].weights.isNone() && !m_layers[i].weights.empty()
            && !whyUnsupported(m_base.destination(), schemes[i].weights, schemes[i].activations))
            addToGroup(usual, schemes[i].inAnyForm(), i);
    }
    Recipe recipe = m_base;
    // The user's rules keep the last word, so a default that they refine must not change under
    // them.
    if (!usual.empty() && m_base.rules.empty()) {
        const LayerSchemes commonest = std::ranges::max(usual, {}, [](const auto& group) {
                                           return group.second.size();
                                       }).first;
        recipe.weights = commonest.weights;
        recipe.activations = commonest.activations;
    }
    const std::vector<LayerSchemes> given = schemesByLayer(recipe, m_layers, true);
    LayerGroups others;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        const bool isHidden = m_layers[i].hiddenInput.has_value();
        if (isHidden ? given[i] != schemes[i]
                     : given[i].relevantTo(m_layers[i]) != schemes[i].relevantTo(m_layers[i]))
            addToGroup(others, schemes[i], i);
    }
    const LayerPatterns patterns(m_layers);
    for (const auto& [own, layers] : others) {
        for (const std::string& pattern : patterns.describe(layers))
            recipe.rules.push_back(
                {pattern, own.weights,
                 own.values.empty() ? std::optional(own.activations) : std::nullopt, own.form});
    }
    return recipe;
}

Cost leastCostOf(const Workspace& workspace, const Approach& approach, const Job& job)
{
    return leastCostAmong(optionsFor(workspace, approach, false, job), fixedCostOf(workspace, job));
}

} // namespace quantscope
