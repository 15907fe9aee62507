// The part of the Evaluator that shows what the models answer for single samples.

#include "engine/base/while_unchanged.h"
#include "engine/data/input_roles.h"
#include "engine/data/text_config.h"
#include "engine/measure/decoding.h"
#include "engine/measure/evaluator.h"
#include "engine/metrics/generation_metric.h"
#include "engine/metrics/scorecard.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {

namespace {

/// Shows how both language models go on from the start of the sample, if they take any length.
void addContinuations(const Model& model, const TaskSpec& task, const StateLinks& cache,
                      const FloatAndQuantized<Session>& sessions, const Feed& feed,
                      SampleAnswer& answer, const Job& job)
{
    // That is a sentence or two of each, and takes a small model about a second.
    constexpr std::size_t mostPromptTokens = 32;
    constexpr std::size_t newTokens = 24;
    const std::vector<ValueInfo>& inputs = model.graph().inputs;
    const auto tokens = std::ranges::find(inputs, InputRole::Tokens, roleOf);
    if (!task.isCausal || tokens == inputs.end() || (cache.empty() && hasCache(inputs))
        || (tokens->shape && (tokens->shape->back() > 0 || tokens->shape->front() > 1)))
        return;
    const Tensor* past = findInput(feed.inputs, InputRole::Cache);
    const Tensor* ids = findInput(feed.inputs, InputRole::Tokens);
    if (ids == nullptr || feed.samples + feed.padding > 1 || (past != nullptr && past->size() > 0)
        || !task.decode)
        return;
    std::vector<std::int64_t> prompt = toVector<std::int64_t>(*ids);
    prompt.resize(std::min((prompt.size() + 1) / 2, mostPromptTokens));
    const std::optional<std::string> start = task.decode(prompt);
    if (!start)
        return;
    const GenerationConfig config = generationConfigOf(modelPathOf(model));
    FloatAndQuantized<std::vector<std::int64_t>> answers;
    for (std::size_t i = 0; i < answers.size(); ++i) {
        const DecoderSession decoder{sessions.at(i), inputs, task.outputs.front().name, cache};
        Decoding decoding(decoder, decoder, feed.inputs);
        decoding.read(prompt, job);
        decoding.finish(answers.at(i), config, newTokens, job);
    }
    answer.text = trimmed(*start);
    answer.tokens = {};
    answer.sample.texts = pairAnswers(task, feed, answers);
}

} // namespace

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
            addContinuations(*m_model, judged, cacheLinks(job), {referenceSession(job), candidate},
                             feed, answers[i], job);
            ++done;
        }
    }
    m_model->requireUnchanged();
    return answers;
}

} // namespace quantscope
