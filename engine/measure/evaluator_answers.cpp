// The part of the Evaluator that shows what the models answer for single samples.

#include "engine/base/while_unchanged.h"
#include "engine/measure/evaluator.h"
#include "engine/metrics/scorecard.h"

#include <algorithm>
#include <utility>

namespace quantscope {

std::string Evaluator::describeAnswer(const Job& job) const
{
    const std::vector<std::string> names = outputs(job);
    const Feed feed = m_samples->read()();
    return whileUnchanged(*m_model, [&] {
        return Scorecard(task(job)).describeAnswer(
            feed,
            names.empty() ? std::vector<Tensor>()
                          : referenceSession(job)->run(feed.inputs, names, job));
    });
}

std::vector<SampleAnswer> Evaluator::answersOf(const Session& candidate, const Job& job) const
{
    const TaskSpec& judged = task(job);
    if (judged.outputs.empty())
        return {};
    Scorecard total(judged);
    score(runnerOf(candidate, job), total, job);

    // Only the chosen samples are run again, so no output has to be kept meanwhile.
    const std::vector<std::pair<std::size_t, bool>> chosen = total.samplesToShow();
    std::vector<SampleAnswer> answers(chosen.size());
    const Runner before = runnerOf(referenceSession(job), job);
    const Runner after = runnerOf(candidate, job);
    const SampleSource::Reader next = m_samples->read();
    for (std::size_t index = 0, first = 0, done = 0; done < chosen.size(); ++index) {
        job.report("Collecting the answers", done, chosen.size());
        const Feed feed = next();
        const std::size_t start = std::exchange(first, first + feed.samples);
        const auto isHere = [&](const auto& each) {
            return each.first >= start && each.first < first;
        };
        if (!isStream() && std::ranges::none_of(chosen, isHere))
            continue;
        const std::vector<Tensor> expected = before(index, feed);
        const std::vector<Tensor> actual = after(index, feed);
        for (std::size_t i = 0; i < chosen.size(); ++i) {
            if (!isHere(chosen[i]))
                continue;
            answers[i] =
                Scorecard::illustrate(judged, {feed, expected, actual}, chosen[i].first - start);
            answers[i].sample.index = m_samples->placeInData(chosen[i].first);
            answers[i].isTypical = chosen[i].second;
            ++done;
        }
    }
    m_model->requireUnchanged();
    return answers;
}

} // namespace quantscope
