#include "engine/evaluate/comparison.h"

#include "engine/evaluate/audit.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <set>
#include <utility>

namespace quantscope {
namespace {

/// Counts the answers that two models get right.
struct Score {
    std::size_t answers = 0;
    std::size_t floatRight = 0;
    std::size_t quantizedRight = 0;
    std::string obstacle;

    void merge(const Score& other)
    {
        answers += other.answers;
        floatRight += other.floatRight;
        quantizedRight += other.quantizedRight;
        obstacle = obstacle.empty() ? other.obstacle : obstacle;
    }
};

std::size_t countRight(const Tensor& scores, const std::vector<std::int64_t>& labels)
{
    const std::vector<double> all = toVector<double>(scores);
    const std::size_t classes = all.size() / labels.size();
    std::size_t right = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        const std::span<const double> row = std::span(all).subspan(i * classes, classes);
        const auto best = std::ranges::max_element(row);
        right += best - row.begin() == labels[i] && !std::isnan(*best) ? 1 : 0;
    }
    return right;
}

Score scoreFeed(const std::string& name, const Tensor& expected, const Tensor& actual,
                const Feed& feed)
{
    const Tensor scores = withoutPadding(expected, feed);
    const std::size_t classes = scores.size() / feed.labels.size();
    const auto isClassAxis = [&](std::int64_t length) { return std::cmp_equal(length, classes); };
    if (classes < 2 || scores.size() % feed.labels.size() != 0 || expected.shape() != actual.shape()
        || std::ranges::none_of(scores.shape(), isClassAxis))
        return {.obstacle =
                    concat("the output ", inQuotes(name), ", of shape ", toString(expected.shape()),
                           ", is not one row of class scores for each of ",
                           countOf(feed.labels.size(), "label"),
                           classes == 1 ? ". Labels are class numbers, not one-hot rows" : "")};
    for (const std::int64_t label : feed.labels) {
        if (label < 0 || std::cmp_greater_equal(label, classes))
            return {.obstacle = concat("a label is ", label, ", but the output ", inQuotes(name),
                                       " has the classes 0 to ", classes - 1)};
    }
    return {feed.labels.size(),
            countRight(scores, feed.labels),
            countRight(withoutPadding(actual, feed), feed.labels),
            {}};
}

/// The values that two sessions are asked for, pair by pair.
struct Probes {
    std::vector<NamedAgreement> results;
    std::vector<std::string> expected;
    std::vector<std::string> actual;
    bool mayBeReshaped = false; ///< A fusion can leave an inner value in another shape.

    void add(const std::string& label, const std::string& inReference,
             const std::string& inCandidate)
    {
        results.push_back({label, {}});
        expected.push_back(inReference);
        actual.push_back(inCandidate);
    }
};

/// Fills in the probes' results. With `score`, the first probe is scored against the labels.
void runBoth(const Session& reference, const Session& candidate, const SampleSource& source,
             const std::string& stage, const Job& job, Probes& probes, Score* score)
{
    if (probes.results.empty())
        return;
    forEachFeed(source, stage, job, [&](std::size_t /*index*/, const Feed& feed) {
        const std::vector<Tensor> expected = reference.run(feed.inputs, probes.expected, job);
        const std::vector<Tensor> actual = candidate.run(feed.inputs, probes.actual, job);
        std::vector<Agreement> found;
        found.reserve(expected.size());
        for (std::size_t i = 0; i < expected.size(); ++i)
            found.emplace_back(expected[i],
                               probes.mayBeReshaped && actual[i].size() == expected[i].size()
                                   ? actual[i].reshaped(expected[i].shape())
                                   : actual[i],
                               feed);
        Score scored;
        if (score != nullptr && !feed.labels.empty())
            scored = scoreFeed(probes.expected.front(), expected.front(), actual.front(), feed);
        return [&probes, score, found = std::move(found), scored = std::move(scored)] {
            for (std::size_t i = 0; i < found.size(); ++i)
                probes.results[i].agreement.merge(found[i]);
            if (score != nullptr)
                score->merge(scored);
        };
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
                          const SampleSource& source, const Job& job)
{
    Probes probes;
    for (const ValueInfo& output : model.graph().outputs) {
        if (isFloating(reference.outputType(output.name)))
            probes.add(output.name, output.name, output.name);
    }
    Score score;
    runBoth(reference, candidate, source, "Evaluating", job, probes, &score);

    Comparison result{.samples = source.sampleCount(),
                      .outputs = std::move(probes.results),
                      .hasLabels = source.hasLabels(),
                      .whyNoTop1 = score.obstacle};
    if (score.obstacle.empty() && score.answers > 0) {
        const auto percent = [&](double count) {
            return 100 * count / static_cast<double>(score.answers);
        };
        const auto before = static_cast<double>(score.floatRight);
        const auto after = static_cast<double>(score.quantizedRight);
        result.top1 = {percent(before), percent(after), percent(before - after)};
    } else if (score.obstacle.empty()) {
        result.whyNoTop1 =
            source.hasLabels() ? "the model has no float output" : "the data has no labels";
    }
    return result;
}

std::vector<NamedAgreement> compareLayers(const Model& model, const Audit& audit,
                                          const SampleSource& source, const Job& job)
{
    Probes probes{.mayBeReshaped = true};
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        if (const std::optional<Audit::Probe>& probe = audit.probeFor(i))
            probes.add(model.layers()[i].id, probe->inFloat, probe->inQuantized);
    }
    if (probes.results.empty())
        return {};
    job.report("Loading the models into ONNX Runtime");
    runBoth(Session(model.file(), Execution::Deployed, probes.expected),
            Session(audit.file(), Execution::Exact, probes.actual), source, "Comparing layers", job,
            probes, nullptr);
    return probes.results;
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
