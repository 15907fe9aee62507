#include "engine/evaluate/comparison.h"

#include "engine/evaluate/audit.h"
#include "engine/evaluate/tally.h"

#include <algorithm>
#include <set>
#include <utility>

namespace quantscope {
namespace {

/// A session with the values that it is asked for.
struct Side {
    StatefulRun run;
    std::vector<std::string> values;
};

using Judge = std::function<std::function<void()>(const Feed&, const std::vector<Tensor>& expected,
                                                  const std::vector<Tensor>& actual)>;

/// `judge` returns a step, as the work of `forEachFeed()` does.
void runBoth(Side reference, Side candidate, bool hasState, const SampleSource& source,
             const std::string& stage, const Job& job, const Judge& judge)
{
    const auto work = [&](const Feed& feed) {
        return judge(feed, reference.run.next(feed.inputs, reference.values, job),
                     candidate.run.next(feed.inputs, candidate.values, job));
    };
    forEachFeed(source, stage, job,
                [&](std::size_t /*index*/, const Feed& feed) -> std::function<void()> {
                    if (hasState)
                        return [&work, &feed] { work(feed)(); };
                    return work(feed);
                });
}

std::set<std::string> namesOf(const std::vector<ValueInfo>& values)
{
    std::set<std::string> names;
    for (const ValueInfo& value : values)
        names.insert(inQuotes(value.name));
    return names;
}

} // namespace

std::optional<Sqnr> Comparison::worstSqnr() const
{
    std::optional<Sqnr> worst;
    for (const NamedAgreement& output : outputs) {
        if (const Sqnr sqnr = output.agreement.sqnr(); !worst || sqnr.rank() < worst->rank())
            worst = sqnr;
    }
    return worst;
}

Comparison compareOutputs(const Model& model, const Session& reference, const Session& candidate,
                          const SampleSource& source, const Job& job, const StateLinks& state)
{
    const std::vector<std::string> names = floatOutputs(model, reference);
    Tally total(names);
    if (!names.empty())
        runBoth({{reference, state}, names}, {{candidate, state}, names}, !state.empty(), source,
                "Evaluating", job, [&](const Feed& feed, const auto& expected, const auto& actual) {
                    return [&total, tally = Tally(names, feed, expected, actual)] {
                        total.merge(tally);
                    };
                });
    Comparison result = total.result(source);
    result.onOwnState = !state.empty();
    return result;
}

std::vector<NamedAgreement> compareValues(const Model& model, const GraphFile& quantized,
                                          const std::vector<ValuePair>& pairs,
                                          const SampleSource& source, const Job& job,
                                          const StateLinks& state)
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
    const auto judge = [&results](const Feed& feed, const std::vector<Tensor>& expected,
                                  const std::vector<Tensor>& actual) {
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
    };
    job.report("Loading the models into ONNX Runtime");
    runBoth({{{model.file(), Execution::Deployed, inFloat}, state}, inFloat},
            {{{quantized, Execution::Exact, inQuantized}, state}, inQuantized}, !state.empty(),
            source, "Comparing layers", job, judge);
    return results;
}

std::vector<NamedAgreement> compareLayers(const Model& model, const Audit& audit,
                                          const SampleSource& source, const Job& job,
                                          const StateLinks& state)
{
    std::vector<ValuePair> pairs;
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        if (const std::optional<Audit::Probe>& probe = audit.probeFor(i))
            pairs.push_back({model.layers()[i].id, probe->inFloat, probe->inQuantized});
    }
    return compareValues(model, audit.file(), pairs, source, job, state);
}

void requireSameInterface(const Model& model, const GraphFile& candidate)
{
    std::set<std::string> inputs = namesOf(candidate.graph.inputs);
    for (const NamedTensor& initializer : candidate.graph.initializers)
        inputs.erase(inQuotes(initializer.name));
    const auto require = [](bool holds, const char* kind, const std::set<std::string>& found,
                            const std::set<std::string>& wanted) {
        if (!holds)
            throw badInput("its ", kind, " are ", listOf({found.begin(), found.end()}),
                           ", but the float model's are ", listOf({wanted.begin(), wanted.end()}),
                           '.');
    };
    const std::set<std::string> wantedInputs = namesOf(model.graph().inputs);
    require(inputs == wantedInputs, "inputs", inputs, wantedInputs);
    const std::set<std::string> outputs = namesOf(candidate.graph.outputs);
    const std::set<std::string> wantedOutputs = namesOf(model.graph().outputs);
    require(std::ranges::includes(outputs, wantedOutputs), "outputs", outputs, wantedOutputs);
}

std::vector<std::string> missedThresholds(const Comparison& comparison,
                                          const Thresholds& thresholds)
{
    if (thresholds.minSqnrDb && comparison.outputs.empty())
        throw badInput("There is no SQNR to judge: the model has no float output.");
    if (thresholds.maxDrop && !comparison.top1)
        throw badInput("There is no top-1 drop to judge: ", comparison.whyNoTop1, '.');

    std::vector<std::string> missed;
    for (const auto& [name, agreement] : comparison.outputs) {
        const Sqnr sqnr = agreement.sqnr();
        if (agreement.shapesDiffered() && (thresholds.minSqnrDb || thresholds.maxDrop))
            missed.push_back(concat("The output ", inQuotes(name),
                                    " has another shape than in the float model."));
        else if (sqnr.status == Sqnr::Status::NonFinite
                 && (thresholds.minSqnrDb || thresholds.maxDrop))
            missed.push_back(concat("The output ", inQuotes(name), " holds NaN or infinity."));
        else if (thresholds.minSqnrDb && sqnr.rank() < *thresholds.minSqnrDb)
            missed.push_back(concat("The SQNR of ", inQuotes(name), " is ", toString(sqnr),
                                    ", below ", *thresholds.minSqnrDb, " dB."));
    }
    if (thresholds.maxDrop && comparison.top1 && comparison.top1->drop > *thresholds.maxDrop)
        missed.push_back(concat("Top-1 drops by ", formatFixed(comparison.top1->drop, 2),
                                " points, more than ", *thresholds.maxDrop, '.'));
    return missed;
}

} // namespace quantscope
