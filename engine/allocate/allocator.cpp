#include "engine/allocate/allocator.h"

#include "engine/data/input_roles.h"
#include "engine/plan/target_profile.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// Predicted speeds of integer kernels are this far off, either way. A search tries what might be
/// faster than float, and an answer that is not timed takes only what surely is.
constexpr double speedUncertainty = 1.15;

/// A gain of less, in the objective's value, is not worth another run.
constexpr double leastGainOfValue = 1;

bool isTimedApart(const Recipe& recipe)
{
    return profileOf(recipe.target).execution == Execution::Deployed
        && !traitsOf(recipe.form).expandsAtLoad;
}

/// Accuracy beyond what is ample is spent on ranges that are a quarter wider, which costs this
/// much, since new inputs may be louder than any so far.
constexpr double headroomDb = 2;

void addHeadroom(Recipe& recipe, const Approach& approach)
{
    const auto widen = [](std::optional<Scheme>& scheme) {
        if (scheme && !scheme->isNone() && !scheme->dynamic)
            scheme = withPart(*scheme, "headroom=25", Role::Activation);
    };
    if (approach.pins.activations || approach.base.activations || !approach.base.rules.empty())
        return;
    widen(recipe.activations);
    for (Rule& rule : recipe.rules)
        widen(rule.activations);
}

} // namespace

Allocator::Allocator(Workspace workspace, const std::vector<Approach>& approaches,
                     const Objective& objective, Reach reach, const Job& job)
    : m_workspace(std::move(workspace))
    , m_objective(objective)
    , m_reach(reach)
    , m_task(m_workspace.sensitivity(job).task)
    , m_floatTime(
          timeOf(m_workspace,
                 m_workspace.plan(std::vector<LayerSchemes>(m_workspace.model().layers().size()),
                                  approaches.front().base.destination(), quietly(job)),
                 job))
{
    for (const Approach& approach : approaches) {
        Candidate& candidate = m_candidates.emplace_back(approach);
        candidate.refusal = unlessRefused([&] {
                                candidate.least = leastCostOf(m_workspace, approach, job);
                            }).value_or("");
    }
}

Standing Allocator::expect(const Candidate& candidate, const Cost& cost) const
{
    const Recipe& base = candidate.approach.base;
    double speed = m_floatTime / cost.time;
    if (const auto factor = m_speedFactors.find(base.form); factor != m_speedFactors.end())
        speed *= factor->second;
    else if (isTimedApart(base))
        speed *= m_reach == Reach::Safe ? 1 / speedUncertainty : speedUncertainty;
    const Standing& correction = candidate.correction;
    Standing standing = m_objective.standingOf(cost.noise, m_task,
                                               std::max(cost.bytes + correction.bytes, 1.0), speed);
    standing.accuracyDb += correction.accuracyDb;
    standing.marginDb += correction.marginDb - (m_reach == Reach::Safe ? usualMissDb : 0);
    return standing;
}

/// Of an approach that has not been allocated, the best that it could be.
std::optional<std::pair<std::size_t, Standing>> Allocator::bestOf(const Candidate& candidate) const
{
    if (!candidate.refusal.empty())
        return std::nullopt;
    if (!candidate.allocation)
        return std::pair(0, expect(candidate, candidate.least));
    std::optional<std::pair<std::size_t, Standing>> best;
    for (std::size_t place = candidate.first;
         place < std::min(candidate.end, candidate.allocation->size()); ++place) {
        const Standing standing = expect(candidate, candidate.allocation->costAt(place));
        if (std::ranges::count(candidate.tried, place) == 0
            && (!best || m_objective.rankOf(standing) > m_objective.rankOf(best->second)))
            best = {place, standing};
    }
    return best;
}

std::optional<Allocator::Proposal> Allocator::next(const std::optional<Objective::Rank>& best,
                                                   const Job& job)
{
    while (true) {
        std::optional<Proposal> leader;
        std::optional<Objective::Rank> bar = best;
        if (bar)
            bar->value += leastGainOfValue;
        for (std::size_t i = 0; i < m_candidates.size(); ++i) {
            const auto own = bestOf(m_candidates[i]);
            if (own && (!bar || m_objective.rankOf(own->second) > *bar)) {
                bar = m_objective.rankOf(own->second);
                leader = {.expected = own->second, .approach = i, .place = own->first};
            }
        }
        if (!leader)
            return std::nullopt;
        Candidate& candidate = m_candidates[leader->approach];
        if (candidate.allocation) {
            Recipe recipe = candidate.allocation->recipeAt(leader->place);
            leader->cost = candidate.allocation->costAt(leader->place);
            const Standing& expected = leader->expected;
            if (std::min(expected.accuracyDb - m_objective.rates().ampleDb, expected.marginDb)
                >= headroomDb)
                addHeadroom(recipe, candidate.approach);
            leader->named = {nameOf(recipe, m_workspace.model().layers()), recipe};
            return leader;
        }
        candidate.refusal =
            unlessRefused([&] {
                candidate.allocation.emplace(m_workspace, candidate.approach, m_objective, job);
            }).value_or("");
    }
}

Standing Allocator::learn(const Proposal& proposal, const MeasuredRecipe& point)
{
    Candidate& candidate = m_candidates.at(proposal.approach);
    const Cost& cost = proposal.cost;
    if (point.speed && isTimedApart(point.recipe))
        m_speedFactors.emplace(point.recipe.form, *point.speed * cost.time / m_floatTime);
    candidate.correction = {.speed = 0};
    const Standing expected = expect(candidate, cost);
    const double measured =
        isTimedApart(point.recipe) ? point.speed.value_or(expected.speed) : expected.speed;
    const bool isContradicted =
        std::abs(std::log(measured / expected.speed)) > std::log(speedUncertainty);
    Standing standing = m_objective.standingOf(
        point, isContradicted || m_objective.hasGoalFor(Figure::Speed) ? measured : expected.speed);

    // A run that does much better than predicted has had easy samples, unless codes were fitted.
    const double mostLuckDb = point.recipe.recover.fitting().any() ? endlessFigure : usualMissDb;
    standing.accuracyDb = std::min(standing.accuracyDb, expected.accuracyDb + mostLuckDb);
    candidate.correction = {standing.bytes - expected.bytes, 0,
                            standing.accuracyDb - expected.accuracyDb,
                            std::min(standing.marginDb - expected.marginDb, mostLuckDb)};
    candidate.tried.push_back(proposal.place);
    if (!m_objective.fits(standing))
        candidate.end = proposal.place;
    else if (standing.marginDb < 0)
        candidate.first = proposal.place + 1;
    return standing;
}

void Allocator::drop(const Proposal& proposal, const std::string& reason)
{
    Candidate& refused = m_candidates.at(proposal.approach);
    refused.refusal = reason;
    // It may be only the fewest bits that are refused, so the approach goes on without those.
    Candidate rest{.approach = refused.approach, .least = refused.least};
    const auto hasFewBits = [](const LayerSchemes& entry) {
        return !entry.weights.isNone() && infoOf(entry.weights.format).bits < 8;
    };
    if (std::erase_if(rest.approach.menu, hasFewBits) > 0)
        m_candidates.push_back(std::move(rest));
}

namespace {

/// Empty for a device whose speeds have never been measured, where they only order the recipes.
std::string describeSpeed(const char* before, const Standing& standing,
                          const Destination& destination)
{
    return profileOf(destination.target).execution != Execution::Deployed || destination.isFloat16()
        ? ""
        : concat(before, formatFixed(standing.speed, 2), " times float's speed");
}

} // namespace

std::vector<std::string> Allocator::passedOver() const
{
    std::vector<std::string> sentences;
    for (const Candidate& candidate : m_candidates) {
        const std::string name = nameOf(candidate.approach.base, m_workspace.model().layers());
        const auto own = bestOf(candidate);
        const Destination destination = candidate.approach.base.destination();
        if (!candidate.refusal.empty())
            sentences.push_back(concat("It could not use ", name, ". ", candidate.refusal));
        else if (own && !candidate.allocation)
            sentences.push_back(concat("It passed over ", name, ", which would have at best ",
                                       formatBytes(std::llround(own->second.bytes)),
                                       describeSpeed(" and ", own->second, destination), '.'));
        else if (own && candidate.tried.empty())
            sentences.push_back(concat("It passed over ", name, ", for which it predicted ",
                                       describe(own->second, m_task, destination), '.'));
    }
    return sentences;
}

FirstAnswer firstAnswer(const Workspace& workspace, const Recipe& start, const Job& job)
{
    workspace.model().requireGraph();
    const std::vector<Layer>& layers = workspace.model().layers();
    const SearchRequest request{.pins = {.recovery = true}};
    const bool hasEvidence =
        workspace.canEvaluate() && !workspace.hasRandomData() && !layers.empty();
    const std::vector<Approach> approaches = approachesFor(
        hasEvidence ? workspace : workspace.withMissingData({}), start, request, Reach::Safe);
    std::string whyNot = "Without real data, harm cannot be predicted.";
    if (workspace.model().gguf()) {
        whyNot = "Fewer bits need a run that confirms them, which --auto makes.";
    } else if (hasEvidence) {
        const Objective objective(request, start.target);
        std::optional<Allocator::Proposal> proposal;
        whyNot =
            unlessRefused([&] {
                proposal =
                    Allocator(workspace, approaches, objective, Reach::Safe, job).next({}, job);
            }).value_or("");
        if (proposal)
            return {proposal->named,
                    concat("The allocation chose ", proposal->named.name,
                           ", for which it predicts ",
                           describe(proposal->expected, workspace.sensitivity(job).task,
                                    start.destination()),
                           '.')};
    }
    const Recipe& safe = approaches.front().base;
    const std::string name = nameOf(safe, layers);
    return {{name, safe},
            concat(whyNot, whyNot.empty() ? "" : " ", "The recipe is the safe one: ", name, '.')};
}

std::string describe(const Standing& standing, TaskKind task, const Destination& destination)
{
    return concat(describeAccuracy(standing, task), describeSpeed(" at ", standing, destination),
                  " and ", formatBytes(std::llround(standing.bytes)));
}

} // namespace quantscope
