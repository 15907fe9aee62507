// The part of the Evaluator that judges a candidate's outputs against the float model's.

#include "engine/measure/cached_steps.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/output_cache.h"
#include "engine/metrics/grading.h"
#include "engine/metrics/non_finite.h"
#include "engine/metrics/scorecard.h"

#include <algorithm>
#include <atomic>

namespace quantscope {

namespace {

/// The cached steps are few, so damage to them would be lost among the prompt's tokens. Sound
/// steps come within a decibel or two of the prompt.
Comparison worseOf(Comparison whole, Comparison cached)
{
    constexpr double marginDb = 3;
    if (whole.hasLabels
        || gradeChecks(cached.task.checks).grade < gradeChecks(whole.task.checks).grade
        || cached.worstSqnr().value_or(Sqnr()).rank()
            >= whole.worstSqnr().value_or(Sqnr()).rank() - marginDb)
        return whole;
    cached.worstSamples = std::move(whole.worstSamples);
    cached.task.note += concat(cached.task.note.empty() ? "" : " ",
                               "The figures are of the tokens that went through the cache, which "
                               "fare much worse than the prompt.");
    return cached;
}

} // namespace

void Evaluator::fillCache(const Job& job) const
{
    std::atomic<bool> isFull = !m_cache->contents().empty();
    forEach(
        "Evaluating", job,
        [&, reference = runnerOf(referenceSession(job), job)](std::size_t index, const Feed& feed) {
            if (!isFull && !m_cache->offer(index, reference(index, feed)))
                isFull = true;
            return [] {};
        });
    returnToBudget();
}

Comparison Evaluator::measureBaseline(const Job& job) const
{
    Scorecard total(task(job));
    score(nullptr, total, job);
    return total.result(*m_samples);
}

Comparison Evaluator::measure(const Candidate& candidate, const Job& job) const
{
    return measure(load(candidate, job), executionOf(candidate.plan, m_runtime->info().provider),
                   job);
}

Comparison Evaluator::measure(const Session& candidate, Execution execution, const Job& job) const
{
    Scorecard total(task(job));
    Scorecard cached(task(job));
    score(runnerOf(candidate, job), total, job, cacheLinks(job).empty() ? nullptr : &cached);
    Comparison result = total.result(*m_samples);
    if (!cached.isEmpty())
        result = worseOf(std::move(result), cached.result(*m_samples));
    result.execution = execution;
    result.runtime = m_runtime->info();
    result.onOwnState = isStream();
    return result;
}

void Evaluator::score(const Runner& candidate, Scorecard& total, const Job& job,
                      Scorecard* cached) const
{
    const TaskSpec& judged = task(job);
    const OutputCache::Outputs known = m_cache->contents();
    const bool isAllCached = known.size() == m_samples->feedCount();
    Runner reference = isAllCached ? Runner() : runnerOf(referenceSession(job), job);
    // A stream cannot skip a feed, so it is served from the cache whole or not at all.
    const bool readsCache = !isStream() || isAllCached;
    const Work work = [&](std::size_t index, const Feed& feed) {
        std::optional<std::vector<Tensor>> expected =
            readsCache && known.contains(index) ? std::optional(known.at(index)) : std::nullopt;
        if (!expected && reference)
            m_cache->offer(index, expected.emplace(reference(index, feed)));
        const std::vector<Tensor> actual = candidate ? candidate(index, feed) : expected.value();
        std::shared_ptr<Scorecard> ofSteps;
        if (cached != nullptr && cachedStepsOf(feed) > 0)
            ofSteps = std::make_shared<Scorecard>(judged,
                                                  Observation{cachedPartOf(feed),
                                                              cachedPartOf(expected.value(), feed),
                                                              cachedPartOf(actual, feed)});
        return [&total, cached, ofSteps,
                card = std::make_shared<Scorecard>(judged,
                                                   Observation{feed, expected.value(), actual})] {
            total.merge(*card);
            if (ofSteps)
                cached->merge(*ofSteps);
        };
    };
    if (!judged.outputs.empty())
        forEach(candidate ? "Evaluating" : "Checking the goals", job, work);
    reference = nullptr;
    returnToBudget();
}

std::optional<std::string> Evaluator::findBrokenOutput(const Session& candidate,
                                                       const Job& job) const
{
    const std::vector<std::string> names = outputs(job);
    const Runner before = runnerOf(referenceSession(job), job);
    const Runner after = runnerOf(candidate, job);
    std::optional<std::string> broken;
    const Work work = [&](std::size_t index, const Feed& feed) {
        const std::vector<Tensor> actual = after(index, feed);
        std::optional<std::string> found;
        // The float model is run only where it is needed, but a stream cannot skip a feed.
        if (isStream() || std::ranges::any_of(actual, holdsNonFinite)) {
            const std::vector<Tensor> expected = before(index, feed);
            for (std::size_t i = 0; i < names.size() && !found; ++i) {
                if (addsNonFinite(expected[i], actual[i]))
                    found = names[i];
            }
        }
        return [&broken, found] { broken = broken ? broken : found; };
    };
    if (!names.empty())
        forEach("Checking for NaN", job, work);
    return broken;
}

} // namespace quantscope
