#include "engine/measure/evaluator.h"

#include "engine/base/cancellable_lock.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/cache_sizes.h"
#include "engine/data/derived_source.h"
#include "engine/data/input_roles.h"
#include "engine/measure/cached_steps.h"
#include "engine/measure/node_times.h"
#include "engine/measure/output_cache.h"
#include "engine/measure/task_probe.h"
#include "engine/metrics/non_finite.h"
#include "engine/metrics/scorecard.h"

#include <malloc.h>

#include <atomic>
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

/// The cached steps are few, so damage to them would be lost among the prompt's tokens. Sound
/// steps come within a decibel or two of the prompt.
Comparison worseOf(Comparison whole, Comparison cached)
{
    constexpr double marginDb = 3;
    if (whole.hasLabels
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

struct Evaluator::Reference {
    std::timed_mutex loading;
    std::optional<Session> session;

    std::mutex makingUp;
    std::map<Phase, std::optional<std::vector<NamedTensor>>> madeUp;
};

struct Evaluator::Inference {
    TaskRequest request;
    std::timed_mutex inferring;
    std::optional<TaskSpec> task;
    StateLinks cacheLinks; ///< Empty unless the float model has run through its cache.
};

Evaluator::Evaluator(std::shared_ptr<const Model> model,
                     std::shared_ptr<const SampleSource> samples, StateLinks state,
                     std::size_t cacheBytes)
    : m_model(std::move(model))
    , m_samples(std::move(samples))
    , m_state(std::move(state))
    , m_cacheBytes(cacheBytes)
    , m_reference(std::make_shared<Reference>())
    , m_inference(std::make_shared<Inference>())
    , m_cache(std::make_shared<OutputCache>(cacheBytes))
{
}

Evaluator Evaluator::on(std::shared_ptr<const SampleSource> samples) const
{
    Evaluator result(m_model, std::move(samples), m_state, m_cacheBytes);
    result.m_reference = m_reference;
    result.m_inference = m_inference;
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
        for (const Tensor& output : session.run(feed.inputs, names, job))
            bytes += output.byteSize();
        return bytes;
    };
    return on(chooseTrialSamples(m_samples, isStream(), bytesOf, job));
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

Evaluator Evaluator::withReference(Session session) const
{
    Evaluator result(m_model, m_samples, m_state, m_cacheBytes);
    result.m_reference->session = std::move(session);
    return result;
}

Evaluator Evaluator::sharingReferenceWith(const Evaluator& other) const
{
    Evaluator result = *this;
    if (m_model == other.m_model)
        result.m_reference = other.m_reference;
    return result;
}

void Evaluator::fillCache(const Job& job) const
{
    const Runner reference = runnerOf(referenceSession(job), job);
    std::atomic<bool> isFull = m_cache->feeds() > 0;
    forEach("Evaluating", job, [&](std::size_t index, const Feed& feed) {
        if (!isFull) {
            m_cache->offer(index, reference(index, feed));
            if (!m_cache->find(index))
                isFull = true;
        }
        return [] {};
    });
}

Comparison Evaluator::rehearse(const Job& job) const
{
    Scorecard total(task(job));
    score(nullptr, total, job);
    return total.result(*m_samples);
}

void Evaluator::makeRoom() const
{
    constexpr std::uint64_t leastBytesFreed = 32'000'000;
    if (m_model->bytesOnDisk() < leastBytesFreed
        || (m_samples && m_cache->feeds() < m_samples->feedCount()))
        return;
    // Whoever holds the lock needs the session.
    const std::unique_lock lock(m_reference->loading, std::chrono::milliseconds(20));
    if (!lock)
        return;
    m_reference->session.reset();
    // What one thread has freed is otherwise kept from the others.
    malloc_trim(0);
}

std::size_t Evaluator::cachedBytes() const
{
    return m_cache->bytes();
}

Session Evaluator::referenceSession(const Job& job) const
{
    const auto lock = lockUnlessCancelled(m_reference->loading, job);
    std::optional<Session>& session = m_reference->session;
    if (!session) {
        job.report("Loading the models into ONNX Runtime");
        m_model->requireUnchanged();
        session = Session(m_model->file(), Execution::Deployed, {}, job);
    }
    return *session;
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
        if (!isStream())
            m_inference->cacheLinks = tryCache(m_model->graph(), session, feed, found, job);
        task = std::move(found);
    }
    return *task;
}

bool Evaluator::stepsThroughCache(const Job& job) const
{
    static_cast<void>(task(job));
    return !m_inference->cacheLinks.empty();
}

Evaluator::Runner Evaluator::runnerOf(const Session& session, const Job& job) const
{
    return [this, session, &job, names = outputs(job), steps = stepsThroughCache(job),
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

std::string Evaluator::describeAnswer(const Job& job) const
{
    const std::vector<std::string> names = outputs(job);
    const Feed feed = m_samples->read()();
    return whileUnchanged(*m_model, [&] {
        return Scorecard(task(job)).describeAnswer(
            feed,
            names.empty() ? std::vector<Tensor>()
                          : referenceSession(job).run(feed.inputs, names, job));
    });
}

void Evaluator::forEach(const std::string& stage, const Job& job, const Work& work) const
{
    const Work inTurn = [&work](std::size_t index, const Feed& feed) {
        return [&work, index, &feed] { work(index, feed)(); };
    };
    whileUnchanged(*m_model,
                   [&] { forEachFeed(*m_samples, stage, job, isStream() ? inTurn : work); });
}

Comparison Evaluator::measure(const Candidate& candidate, const Job& job) const
{
    // A fault of the float model is the one to report, so that is loaded first.
    static_cast<void>(task(job));
    return measure(candidate.plan.quantized.empty() ? referenceSession(job) : candidate.load(job),
                   executionOf(candidate.plan), job);
}

Comparison Evaluator::measure(const Session& candidate, Execution execution, const Job& job) const
{
    return measure(runnerOf(candidate, job), execution, job);
}

Comparison Evaluator::measure(const Runner& candidate, Execution execution, const Job& job) const
{
    Scorecard total(task(job));
    Scorecard cached(task(job));
    score(candidate, total, job, stepsThroughCache(job) ? &cached : nullptr);
    Comparison result = total.result(*m_samples);
    if (!cached.isEmpty())
        result = worseOf(std::move(result), cached.result(*m_samples));
    result.execution = execution;
    result.onOwnState = isStream();
    return result;
}

void Evaluator::score(const Runner& candidate, Scorecard& total, const Job& job,
                      Scorecard* cached) const
{
    const TaskSpec& judged = task(job);
    const bool isAllCached = m_cache->feeds() == m_samples->feedCount();
    const Runner reference = isAllCached ? Runner() : runnerOf(referenceSession(job), job);
    // A stream cannot skip a feed, so it is served from the cache whole or not at all.
    const bool readsCache = !isStream() || isAllCached;
    const Work work = [&](std::size_t index, const Feed& feed) {
        std::optional<std::vector<Tensor>> expected =
            readsCache ? m_cache->find(index) : std::nullopt;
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

std::vector<NamedAgreement> Evaluator::compareValues(const GraphFile& quantized,
                                                     const std::vector<ValuePair>& pairs,
                                                     const Job& job) const
{
    if (pairs.empty())
        return {};
    std::vector<NamedAgreement> results;
    std::vector<std::string> inFloat;
    std::vector<std::string> inQuantized;
    for (const ValuePair& pair : pairs) {
        results.push_back({pair.label, {}});
        inFloat.push_back(pair.inFloat);
        inQuantized.push_back(pair.inQuantized);
    }
    job.report("Loading the models into ONNX Runtime");
    StatefulRun reference({m_model->file(), Execution::Deployed, inFloat, job}, m_state);
    StatefulRun candidate({quantized, Execution::Exact, inQuantized, job}, m_state);
    forEach("Comparing layers", job, [&](std::size_t /*index*/, const Feed& feed) {
        const std::vector<Tensor> expected = reference.next(feed.inputs, inFloat, job);
        const std::vector<Tensor> actual = candidate.next(feed.inputs, inQuantized, job);
        std::vector<Agreement> found;
        found.reserve(expected.size());
        // A fusion can leave an inner value in another shape.
        for (std::size_t i = 0; i < expected.size(); ++i)
            found.emplace_back(expected[i],
                               actual[i].size() == expected[i].size()
                                   ? actual[i].reshaped(expected[i].shape())
                                   : actual[i],
                               feed);
        return [&results, found = std::move(found)] {
            for (std::size_t i = 0; i < found.size(); ++i)
                results[i].agreement.merge(found[i]);
        };
    });
    return results;
}

std::vector<std::optional<Sqnr>> Evaluator::sqnrByLayer(const Model& source,
                                                        const GraphFile& quantized,
                                                        const Job& job) const
{
    const GraphIndex index(quantized.graph);
    std::vector<ValuePair> pairs;
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < source.layers().size(); ++i) {
        // A QLinear operator's result has had its Relu already, so the later value is compared.
        const Layer& layer = source.layers()[i];
        const std::string& value = index.producer(layer.output) ? layer.output : layer.result;
        if (index.producer(value) && m_model->index().producer(value)) {
            pairs.push_back({layer.id, value, value});
            owners.push_back(i);
        }
    }
    std::vector<std::optional<Sqnr>> result(source.layers().size());
    for (std::size_t i = 0; const NamedAgreement& found : compareValues(quantized, pairs, job))
        result[owners[i++]] = found.agreement.sqnr();
    return result;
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

std::optional<std::vector<NamedTensor>> Evaluator::madeUp(Phase phase, const Job& job) const
{
    const Session session = referenceSession(job);
    const std::scoped_lock lock(m_reference->makingUp);
    if (const auto known = m_reference->madeUp.find(phase); known != m_reference->madeUp.end())
        return known->second;
    MadeUpInputs guesses(withCacheSizes(m_model->graph().inputs, *m_model), phase);
    while (const std::optional<std::vector<NamedTensor>> guess = guesses.next()) {
        try {
            static_cast<void>(session.timeRun(*guess, job));
            return m_reference->madeUp[phase] = guess;
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::BadInput)
                throw;
        }
    }
    return m_reference->madeUp[phase];
}

Evaluator::TimedInputs Evaluator::timedInputs(const Job& job, Phase phase) const
{
    const std::vector<NamedTensor> real =
        m_samples ? m_samples->read()().inputs : std::vector<NamedTensor>();
    const Tensor* cache = findInput(real, InputRole::Cache);
    const bool isOtherPhase = cache != nullptr && findInput(real, InputRole::Tokens) != nullptr
        && (cache->size() == 0) != (phase == Phase::Prompt);
    if (!m_samples || isOtherPhase) {
        if (std::optional<std::vector<NamedTensor>> inputs = madeUp(phase, job))
            return {*std::move(inputs), true};
    }
    if (!m_samples) {
        requireCacheSizes(withCacheSizes(m_model->graph().inputs, *m_model));
        throw badInput(
            "No inputs could be made up that the model runs on, so timing it needs data.");
    }
    return {real, false};
}

Latency Evaluator::time(const Session& candidate, const Job& job, bool withPrompt) const
{
    const auto timeIn = [&](Phase phase) {
        const auto [inputs, isMadeUp] = timedInputs(job, phase);
        Latency latency = measureLatency(referenceSession(job), candidate, inputs, job);
        latency.madeUpInputs = isMadeUp ? describeShapes(inputs) : "";
        return latency;
    };
    Latency latency = timeIn(Phase::NextToken);
    const std::vector<ValueInfo>& inputs = m_model->graph().inputs;
    if (withPrompt && hasCache(inputs) && std::ranges::count(inputs, InputRole::Tokens, roleOf) > 0
        && madeUp(Phase::Prompt, job) && madeUp(Phase::NextToken, job))
        latency.prompt = std::make_shared<Latency>(timeIn(Phase::Prompt));
    m_model->requireUnchanged();
    return latency;
}

std::vector<NodeTime> Evaluator::profile(const GraphFile& candidate, const OriginMap& origins,
                                         const Job& job) const
{
    return measureNodeTimes(*m_model, candidate, origins, timedInputs(job).inputs, job);
}

} // namespace quantscope
