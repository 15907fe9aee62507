#include "engine/sensitivity/measurement.h"

#include "engine/base/parallel.h"
#include "engine/data/input_roles.h"
#include "engine/sensitivity/feed_choice.h"
#include "engine/sensitivity/gain_sums.h"
#include "engine/sensitivity/gain_trials.h"
#include "engine/sensitivity/operator_runner.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Each feed costs a run for every tensor that is tried, so many tensors get fewer, down to one.
constexpr std::size_t mostFeedsOfTrials = 4;
constexpr std::size_t runsOfTrials = 128;

/// The sums of one feed, or of several.
struct FeedSums {
    Sensitivity sums;
    std::array<double, Sensitivity::measureCount> signals{};
    std::map<std::string, std::string> failures; ///< Why a node stops gradients, by its result.
    std::set<std::string> blocked;               ///< The tensors before those nodes.
    double runs = 0;                             ///< For a decoder, each token counts as one.

    void merge(const FeedSums& more)
    {
        for (std::size_t i = 0; i < signals.size(); ++i) {
            mergeGains(sums.measures.at(i), more.sums.measures.at(i));
            signals.at(i) += more.signals.at(i);
        }
        for (const auto& [layer, work] : more.sums.work) {
            LayerWork& total = sums.work[layer];
            total = {total.multiplyAdds + work.multiplyAdds,
                     total.inputElements + work.inputElements,
                     total.resultElements + work.resultElements};
        }
        sums.samples += more.sums.samples;
        sums.otherElements += more.sums.otherElements;
        sums.nodesRun = std::max(sums.nodesRun, more.sums.nodesRun);
        failures.insert(more.failures.begin(), more.failures.end());
        blocked.insert(more.blocked.begin(), more.blocked.end());
        runs += more.runs;
    }
};

void listBlocked(const TapedModel& subject, const ForwardRun& run, FeedSums& found)
{
    for (const auto& [name, axis] : subject.channelAxes) {
        if (run.tape.isBlocked(run.find(name)))
            found.blocked.insert(name);
    }
    const bool hasLoop = std::ranges::any_of(
        run.tape.steps(), [](const Tape::Step& step) { return step.node->op.empty(); });
    for (const Layer& layer : subject.model.layers()) {
        const Tape::Id result = run.find(layer.result);
        const bool isUnseen = result == 0 && hasLoop;
        if (!isUnseen && !run.tape.isBlocked(result) && !found.failures.contains(layer.result))
            continue;
        for (const LayerWeight& weight : layer.weights)
            found.blocked.insert(weight.name);
        for (const LayerActivation& input : layer.allInputs())
            found.blocked.insert(input.name);
    }
}

void addSeeds(const AllSeeds& all, double weight, std::vector<Tape::Seeds>& passes, FeedSums& own)
{
    for (std::size_t pass = 0; pass < all.size(); ++pass) {
        own.signals.at(pass) = weight * all.at(pass).signal;
        for (const Seed& seed : all.at(pass).seeds)
            passes[pass].emplace_back(seed.value, seed.direction);
    }
}

FeedSums measureEpisode(const TapedModel& subject, const TaskSpec& task, const StateLinks& state,
                        const Episode& episode, bool measuresOutputs)
{
    ForwardRun run(subject);
    FeedSums found;
    std::vector<Tape::Seeds> passes(Sensitivity::measureCount);
    std::map<Tape::Id, std::string> inputs;
    for (std::size_t i = 0; i < episode.feeds.size(); ++i) {
        const Feed& feed = episode.feeds[i];
        const std::size_t stepsBefore = run.tape.steps().size();
        run.advance(feed.inputs, state);
        const Seq2Seq* seq2seq = subject.model.seq2seq();
        const Tensor* tokens = hasCache(subject.model.graph().inputs) && seq2seq == nullptr
            ? findInput(feed.inputs, InputRole::Tokens)
            : nullptr;
        FeedSums own{
            .sums = {.samples = episode.draw.repeat == 0 ? feed.samples : 0,
                     .work = run.work,
                     .otherElements = run.otherElements,
                     .nodesRun = static_cast<double>(run.tape.steps().size() - stepsBefore)},
            .runs = tokens != nullptr ? static_cast<double>(tokens->size()) : 1};
        if (seq2seq != nullptr)
            own.sums.nodesRun += static_cast<double>(
                seq2seq->steppedNodes.size() * (run.tape[run.find(answerTokensName)].size() - 1));
        AllSeeds all = seedsFor(run, task, feed, {episode.draw.number + i, episode.draw.repeat});
        std::fill_n(all.begin(), measuresOutputs ? 0 : Sensitivity::outputMeasures, MeasureSeeds());
        addSeeds(all, episode.weight, passes, own);
        for (const NamedTensor& input : feed.inputs)
            inputs.emplace(run.find(input.name), input.name);
        found.merge(own);
    }
    // A loop may hold layers though no gradient has to pass it.
    for (const Tape::Step& step : run.tape.steps()) {
        if (step.node->op.empty() && !step.node->subgraphs.front().nodes.back().subgraphs.empty())
            found.failures.emplace(step.node->firstOutput(), "it has no gradient");
    }
    std::vector<GainSums> sums(passes.size(), GainSums(subject, episode.feeds.size() > 1));
    const std::vector<std::vector<Tensor>> atInputs = run.tape.backward(
        passes,
        {[&](std::size_t pass, const BackwardStep& step, const std::vector<Tensor>& leaving) {
             sums[pass].add(step, leaving);
         },
         [&](const Node& node, const std::string& reason) {
             found.failures.emplace(node.firstOutput(), reason);
         }});
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
        for (const auto& [value, name] : inputs)
            sums[pass].add(name, run.tape[value], atInputs[pass][value]);
        found.sums.measures.at(pass) = std::move(sums[pass]).finish();
        Gains& gains = found.sums.measures.at(pass);
        divideGains(gains, 1 / episode.weight);
        for (auto& [port, gain] : gains.weights)
            std::ranges::for_each(gain.byPosition, [&](double& each) { each *= episode.weight; });
    }
    listBlocked(subject, run, found);
    return found;
}

} // namespace

Sensitivity measureSensitivity(const Evaluator& evaluator, const TaskSpec& task, const Job& job,
                               const MeasurementLimits& limits)
{
    const Model& model = *evaluator.model();
    const OperatorRunner runner(*evaluator.runtime(), model.file(), job);
    TapedModel subject(model, runner);
    if (!limits.hasActivations)
        subject.channelAxes.clear();
    subject.hasActivations = limits.hasActivations;
    evaluator.unloadIfLarge();
    const FeedChoice choice = chooseFeeds(subject, evaluator, task, job);
    const std::vector<Episode>& episodes = choice.episodes;
    evaluator.unloadIfLarge();
    FeedSums total;
    const std::size_t atOnce = std::min(choice.atOnce, limits.feedsAtOnce);
    for (std::size_t first = 0; first < episodes.size(); first += atOnce) {
        job.report("Measuring the sensitivity", first, episodes.size());
        model.requireUnchanged();
        std::vector<FeedSums> found(std::min(atOnce, episodes.size() - first));
        parallelFor(found.size(), [&](std::size_t i) {
            found[i] = measureEpisode(subject, task, evaluator.state(), episodes[first + i],
                                      first + i < limits.feedsForOutputs);
        });
        for (const FeedSums& each : found)
            total.merge(each);
    }

    Sensitivity result = std::move(total.sums);
    result.task = task.kind;
    result.samples = std::min(
        result.samples, evaluator.samples()->sampleCount()); // A stream's episodes may overlap.
    for (std::size_t i = 0; i < total.signals.size(); ++i)
        finishGains(result.measures.at(i), total.signals.at(i));
    for (auto& [layer, work] : result.work)
        work = {work.multiplyAdds / total.runs, work.inputElements / total.runs,
                work.resultElements / total.runs};
    result.otherElements /= total.runs;
    forEachNode(model.graph(), [&](const Node& node, const NodePlace& place) {
        if (const auto failure = total.failures.find(node.firstOutput());
            failure != total.failures.end())
            result.notPredicted.push_back(
                {place.scope + (node.name.empty() ? node.firstOutput() : node.name),
                 concat("it is a ", node.op, ", and ", failure->second)});
    });
    if (!total.blocked.empty()) {
        std::vector<Feed> few(std::clamp<std::size_t>(
            runsOfTrials / total.blocked.size(), 1, std::min(mostFeedsOfTrials, episodes.size())));
        for (std::size_t i = 0; i < few.size(); ++i)
            few[i] = episodes[i * episodes.size() / few.size()].feeds.back();
        measureByTrials(subject, task, total.blocked, few, result, job);
    }
    // Nearly all noise in a long vector lies across it, so 1 less the cosine is half its share.
    if (task.kind == TaskKind::Embedding && total.signals.back() == 0) {
        result.measures.back() = result.measures.front();
        divideGains(result.measures.back(), 2);
    }
    return result;
}

} // namespace quantscope
