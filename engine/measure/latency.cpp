#include "engine/measure/deployment.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr double timingBudgetMs = 250;
constexpr std::size_t fewestRounds = 5;
constexpr std::size_t mostRounds = 15;

/// Once the rounds have taken this long, there are no more, however few they are.
constexpr double timingLimitMs = 4000;

/// The other model has just pushed this one out of the caches, so a short run is repeated, and the
/// median taken.
double timeTurn(const Session& session, const std::vector<NamedTensor>& inputs, const Job& job,
                double& spent)
{
    constexpr double turnMs = 15;
    constexpr std::size_t mostRuns = 9;
    std::vector<double> times;
    for (const double end = spent + turnMs; spent < end && times.size() < mostRuns;)
        spent += times.emplace_back(session->timeRun(inputs, job));
    const auto middle = times.begin() + ((std::ssize(times) - 1) / 2);
    std::ranges::nth_element(times, middle);
    return *middle;
}

} // namespace

Latency measureLatency(const Session& reference, const Session& candidate,
                       const std::vector<NamedTensor>& inputs, const Job& job)
{
    job.report("Timing both models");
    std::vector<Latency> rounds;
    double spent = 0;
    while (spent < (rounds.size() <= fewestRounds ? timingLimitMs : timingBudgetMs)
           && rounds.size() <= mostRounds) {
        const double floatModel = timeTurn(reference, inputs, job, spent);
        rounds.push_back({floatModel, timeTurn(candidate, inputs, job, spent)});
    }
    if (rounds.size() > 1) // In the first, the runtime allocates its memory.
        rounds.erase(rounds.begin());

    std::ranges::sort(rounds, {}, &Latency::speed);
    Latency result = rounds[(rounds.size() - 1) / 2];
    result.lowSpeed = rounds[rounds.size() / 4].speed();
    result.highSpeed = rounds[rounds.size() - 1 - (rounds.size() / 4)].speed();
    result.rounds = rounds.size();
    return result;
}

std::string describeSpeed(const Latency& latency)
{
    const std::string spread = latency.rounds < 2
        ? "from a single run"
        : concat(formatFixed(latency.lowSpeed, 2), " to ", formatFixed(latency.highSpeed, 2),
                 " in the middle half of ", latency.rounds, " rounds");
    return concat(formatFixed(latency.speed(), 2), " times float's speed (", spread, ')');
}

} // namespace quantscope
