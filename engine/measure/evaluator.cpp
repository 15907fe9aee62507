#include "engine/measure/evaluator.h"

#include "engine/base/cancellable_lock.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/derived_source.h"
#include "engine/measure/cached_steps.h"
#include "engine/measure/float_session.h"
#include "engine/measure/generator.h"
#include "engine/measure/output_cache.h"
#include "engine/measure/task_probe.h"

#include <algorithm>
#include <utility>

namespace quantscope {

namespace {

/// Returns the links of a decoder's cache, if the float model runs through it. If it does not, the
/// task's note says so.
StateLinks tryCache(const Graph& graph, const Session& session, const Feed& feed, TaskSpec& task,
                    const Job& job)
{
    if (cachedStepsOf(feed) == 0)
        return cacheLinksOf(graph);
    try {
        if (StateLinks links = cacheLinksOf(graph); !links.empty()) {
            static_cast<void>(runThroughCache(session, links, feed, task.outputNames(), job));
            return links;
        }
    } catch (const Error&) {
        job.throwIfCancelled();
    }
    task.note += concat(task.note.empty() ? "" : " ",
                        "The model could not be run on its own cache, so only prompts are judged.");
    return {};
}

} // namespace

struct Evaluator::Inference {
    TaskRequest request;
    std::timed_mutex inferring;
    std::optional<TaskSpec> task;
    StateLinks cacheLinks; ///< Empty unless the float model has run through its cache.
};

Evaluator::Evaluator(std::shared_ptr<const Model> model,
                     std::shared_ptr<const SampleSource> samples, SharedRuntime runtime,
                     std::shared_ptr<MemoryBudget> memory, StateLinks state)
    : m_model(std::move(model))
    , m_samples(std::move(samples))
    , m_runtime(std::move(runtime))
    , m_memory(std::move(memory))
    , m_state(std::move(state))
    , m_reference(std::make_shared<FloatSession>(m_model, m_runtime))
    , m_inference(std::make_shared<Inference>())
    , m_cache(std::make_shared<OutputCache>(m_memory))
{
}

Evaluator Evaluator::on(std::shared_ptr<const SampleSource> samples) const
{
    Evaluator result = *this;
    result.m_samples = std::move(samples);
    result.m_cache = std::make_shared<OutputCache>(m_memory);
    result.m_shareOfSamples = nullptr;
    return result;
}

Evaluator Evaluator::forSearch(std::shared_ptr<const SampleSource> samples) const
{
    Evaluator result = on(std::move(samples));
    result.m_isForSearch = true;
    return result;
}

Evaluator Evaluator::withTask(TaskRequest request) const
{
    Evaluator result = on(m_samples);
    result.m_inference = std::make_shared<Inference>();
    result.m_inference->request = std::move(request);
    return result;
}

Evaluator Evaluator::forTrials(const Job& job) const
{
    const Session session = referenceSession(job);
    const auto bytesOf = [&, names = outputs(job)](const Feed& feed) {
        std::size_t bytes = 0;
        for (const NamedTensor& input : feed.inputs)
            bytes += input.tensor.byteSize();
        for (const Tensor& output : session->run(feed.inputs, names, job))
            bytes += output.byteSize();
        return bytes;
    };
    Evaluator result = forSearch(chooseTrialSamples(m_samples, isStream(), bytesOf, job));
    result.m_shareOfSamples = std::make_shared<MemoryBudget::Share>(m_memory, nullptr);
    result.m_shareOfSamples->draw(trialBytes);
    return result;
}

Evaluator Evaluator::onFewFeeds(const Job& job) const
{
    constexpr std::size_t few = 4;
    if (!m_samples)
        return on(holdFeeds({Feed{timedInputs(job, Phase::Prompt).inputs}}));
    std::vector<Feed> feeds(std::min(few, m_samples->feedCount()));
    std::ranges::generate(feeds, m_samples->read());
    return on(holdFeeds(m_samples, std::move(feeds)));
}

Evaluator Evaluator::sharingReferenceWith(const Evaluator& other) const
{
    Evaluator result = *this;
    if (m_model == other.m_model && m_runtime == other.m_runtime)
        result.m_reference = other.m_reference;
    return result;
}

void Evaluator::returnToBudget() const
{
    if (m_isForSearch && (!m_samples || m_cache->feeds() == m_samples->feedCount()))
        m_reference->keepWithin(*m_memory);
}

void Evaluator::unloadIfLarge() const
{
    m_reference->keepWithin(*m_memory);
}

Session Evaluator::referenceSession(const Job& job) const
{
    return m_reference->get(job);
}

Session Evaluator::load(const Candidate& candidate, const Job& job) const
{
    // A fault of the float model is the one to report, so that is loaded first.
    static_cast<void>(task(job));
    if (candidate.plan.isFloat())
        return referenceSession(job);
    returnToBudget();
    return loadAsUsed(m_runtime->forExports(), *m_model, candidate.runnableGraph(job),
                      executionOf(candidate.plan, m_runtime->info().provider), job);
}

const TaskSpec& Evaluator::task(const Job& job) const
{
    const auto lock = lockUnlessCancelled(m_inference->inferring, job);
    std::optional<TaskSpec>& task = m_inference->task;
    if (!task) {
        const Session session = referenceSession(job);
        const Feed feed =
            m_samples ? m_samples->read()() : Feed{timedInputs(job, Phase::Prompt).inputs};
        TaskSpec found = probeTask(*m_model, session, feed, m_inference->request, job);
        if (!isStream() && m_model->seq2seq() == nullptr)
            m_inference->cacheLinks = tryCache(m_model->graph(), session, feed, found, job);
        task = std::move(found);
    }
    return *task;
}

const StateLinks& Evaluator::cacheLinks(const Job& job) const
{
    static_cast<void>(task(job));
    return m_inference->cacheLinks;
}

Evaluator::Runner Evaluator::runnerOf(const Session& session, const Job& job) const
{
    return [this, session, &job, names = outputs(job), steps = !cacheLinks(job).empty(),
            run = std::make_shared<StatefulRun>(session, m_state)](std::size_t /*index*/,
                                                                   const Feed& feed) {
        return steps && cachedStepsOf(feed) > 0
            ? runThroughCache(session, m_inference->cacheLinks, feed, names, job)
            : run->next(feed.inputs, names, job);
    };
}

std::vector<std::string> Evaluator::outputs(const Job& job) const
{
    return task(job).outputNames();
}

void Evaluator::forEach(const std::string& stage, const Job& job, const Work& work) const
{
    const Work inTurn = [&work](std::size_t index, const Feed& feed) {
        return [&work, index, &feed] { work(index, feed)(); };
    };
    whileUnchanged(*m_model,
                   [&] { forEachFeed(*m_samples, stage, job, isStream() ? inTurn : work); });
}

} // namespace quantscope
