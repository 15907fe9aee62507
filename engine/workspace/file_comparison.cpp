#include "engine/workspace/file_comparison.h"

#include "engine/audit/first_overflow.h"
#include "engine/audit/interface.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/derived_source.h"
#include "engine/data/model_folder.h"
#include "engine/data/seq2seq_folder.h"
#include "engine/gguf/blocks.h"
#include "engine/gguf/gguf_file.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/generator.h"
#include "engine/measure/verdict.h"
#include "engine/runtime/oldest_runtime.h"
#include "engine/runtime/ort_messages.h"
#include "engine/runtime/true_float16.h"
#include "engine/sensitivity/weight_noise.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {
namespace {

/// The first feed shows all but whether the labels are right, and whether any box is found.
void requireJudgeable(const Evaluator& evaluator, const std::vector<Goal>& goals, const Job& job)
{
    if (goals.empty())
        return;
    const std::shared_ptr<const SampleSource>& samples = evaluator.samples();
    Comparison first = evaluator.on(holdFeeds(samples, {samples->read()()})).measureBaseline(job);
    first.doubtOfLabels.clear();
    if (evaluator.task(job).boxes)
        first.task.lowerAgreement(100);
    static_cast<void>(missedGoals(first, goals));
    if (std::ranges::count(goals, Figure::Drop, &Goal::figure) > 0)
        static_cast<void>(missedGoals(evaluator.measureBaseline(job), goals));
}

/// Whether the graph takes a scale from all the samples of a batch together.
bool sharesScalesInBatch(const Graph& graph)
{
    bool isDynamic = false;
    forEachNode(graph, [&isDynamic](const Node& node, const NodePlace& /*place*/) {
        isDynamic = isDynamic || node.op.starts_with("DynamicQuantize");
    });
    return isDynamic && std::ranges::none_of(graph.inputs, [](const ValueInfo& input) {
               return input.shape && !input.shape->empty() && input.shape->front() == 1;
           });
}

/// Runs the first samples alone and as one batch, and returns a sentence with both figures. It
/// returns nothing if they form no batch.
std::string measureInBatch(const Evaluator& evaluator, const Session& session, const Job& job)
{
    constexpr std::size_t mostSamples = 32;
    constexpr std::size_t mostBytes = 4'000'000;
    // A language model's logits for a whole batch would take gigabytes.
    if (evaluator.isStream() || isGradedByKl(evaluator.task(job).kind))
        return {};
    const SampleSource::Reader next = evaluator.samples()->read();
    std::vector<Feed> alone;
    for (std::size_t i = 0, bytes = 0;
         i < std::min(mostSamples, evaluator.samples()->feedCount()) && bytes < mostBytes; ++i) {
        Feed feed{next().inputs};
        const auto shapeOf = [](const NamedTensor& input) { return input.tensor.shape(); };
        if (!alone.empty()
            && !std::ranges::equal(feed.inputs, alone.front().inputs, {}, shapeOf, shapeOf))
            continue;
        for (const auto& [name, tensor] : feed.inputs) {
            if (tensor.rank() == 0 || tensor.shape().front() != 1 || !isConvertible(tensor.dtype()))
                return {};
            bytes += tensor.byteSize();
        }
        alone.push_back(std::move(feed));
    }
    if (alone.size() < 2)
        return {};
    Feed batch{.inputs = alone.front().inputs, .samples = alone.size()};
    for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
        std::vector<Tensor> parts(alone.size());
        std::ranges::transform(alone, parts.begin(),
                               [i](const Feed& feed) { return feed.inputs[i].tensor; });
        batch.inputs[i].tensor = concatenate(parts, 0);
    }
    const auto sqnrOn = [&](std::vector<Feed> feeds) {
        return toString(evaluator.on(holdFeeds(std::move(feeds)))
                            .measure(session, Execution::Deployed, job)
                            .worstSqnr()
                            .value_or(Sqnr()));
    };
    try {
        return concat(" The SQNR of ", alone.size(), " samples is ", sqnrOn(alone), " alone, and ",
                      sqnrOn({batch}), " as one batch.");
    } catch (const Error& error) {
        // A model may declare a batch of any size, and still run on one sample only.
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return {};
    }
}

void addHarmOfTensors(const Workspace& workspace, FileComparison& result, const Job& job)
{
    try {
        const Sensitivity& sensitivity = workspace.sensitivity(job);
        for (const Layer& layer : workspace.model().layers()) {
            job.report("Weighing the errors", result.harm.size(),
                       workspace.model().layers().size());
            const std::optional<QuantizedTensor> blocks =
                result.audit->blocksOf(result.harm.size());
            result.harm.push_back(blocks
                                      ? noiseOfRestored(sensitivity, layer, layer.weights.front(),
                                                        decodeBlocks(*blocks))
                                      : Noise());
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        result.harm.clear();
        result.whyNoHarm = error.what();
    }
}

FileComparison compareGguf(const Workspace& workspace, const Path& quantized, const Job& job,
                           const std::vector<Goal>& goals)
{
    const auto file = std::make_shared<const GgufFile>(modelFileIn(quantized));
    FileComparison result{about(shown(quantized), [&] {
        return std::make_shared<Audit>(workspace.evaluator().model(), file);
    })};
    for (const FileStamp& stamp : file->stamps()) {
        result.bytes += stamp.size;
        result.paths.push_back(stamp.path);
    }
    result.outputs.runtime = workspace.runtime().info();
    if (!workspace.canEvaluate())
        return result;
    const Evaluator evaluator = workspace.evaluator().on(workspace.wholeEvaluationSource());
    requireJudgeable(evaluator, goals, job);
    static_cast<void>(evaluator.outputs(job)); // A fault of the float model is reported first.
    result.outputs = evaluator.measure(
        workspace.runtime().loadFile(result.paths.front(), Execution::Deployed, job),
        Execution::Deployed, job);
    result.verdict = judgeExport(result.outputs, workspace.model().bytesOnDisk(), result.bytes, {});
    addHarmOfTensors(workspace, result, job);
    result.audit->requireUnchanged();
    return result;
}

/// Sentences to append, or nothing.
std::string saturationCaveat(const Audit& audit)
{
    if (audit.layersThatMaySaturate() == 0)
        return {};
    return concat(" On x86 CPUs without VNNI, the products of uint8 inputs and int8 weights "
                  "can saturate in ",
                  countOf(audit.layersThatMaySaturate(), "layer"),
                  ". Weights of 7 bits, or of uint8, avoid that.");
}

ChannelSeries seriesOfSqnrs(const std::vector<std::optional<Sqnr>>& sqnrs)
{
    ChannelSeries series(sqnrs.size());
    for (std::size_t i = 0; const std::optional<Sqnr>& sqnr : sqnrs)
        series.add(i++, sqnr ? sqnr->rank() : NAN);
    return series;
}

} // namespace

FileComparison compareFile(const Workspace& workspace, const Path& quantized, const Job& job,
                           const std::vector<Goal>& goals)
{
    const Evaluator& evaluator = workspace.evaluator();
    const Model& model = workspace.model();
    model.requireGraph();
    model.requireUnchanged();
    job.report("Matching the layers");
    if (model.gguf())
        return compareGguf(workspace, quantized, job, goals);
    if (isGgufPath(quantized))
        throw badInput(shown(quantized),
                       " is a GGUF file, so compare it with the float GGUF file.");
    std::vector<ModelPart> parts = model.seq2seq() != nullptr
        ? partsOfVariant(quantized, *model.seq2seq())
        : std::vector{ModelPart{.path = modelFileIn(quantized)}};
    const std::vector<FileStamp> stamps = readParts(parts);
    GraphFile content = parts.size() > 1 ? joinFirstPass(parts) : parts.front().file;
    std::uint64_t bytes = 0;
    for (const FileStamp& stamp : stamps)
        bytes += stamp.size;
    if (workspace.canEvaluate())
        requireJudgeable(evaluator, goals, job);
    const std::string otherTypes = matchFloatTypes(model, content);
    const std::shared_ptr<Audit> audit = about(
        shown(quantized), [&] { return std::make_shared<Audit>(evaluator.model(), content); });
    audit->watch({stamps.begin() + 1, stamps.end()});
    audit->requireUnchanged();
    FileComparison result{audit};
    result.bytes = bytes;
    result.outputs.runtime = workspace.runtime().info();
    std::ranges::transform(stamps, std::back_inserter(result.paths), &FileStamp::path);
    result.oldestRuntime = oldestRuntimeFor(content);
    if (!workspace.canEvaluate())
        return result;
    static_cast<void>(evaluator.outputs(job)); // A fault of the float model is reported first.
    std::string inUse = otherTypes.empty() ? "" : ' ' + otherTypes;
    const auto load = [&](const Runtime& runtime, Execution execution) -> Session {
        if (parts.size() > 1)
            return std::make_shared<Generator>(
                model, parts,
                [&](const ModelPart& part) { return runtime.load(part.file, execution, job); },
                runtime.info().provider);
        if (execution == Execution::Rounded)
            return runtime.load(audit->file(), execution, job);
        // The runtime would map external data itself, and die if that were cut short.
        return stamps.size() == 1 && otherTypes.empty() && adviceOnTypes(content.graph).empty()
            ? runtime.loadFile(stamps.front().path, execution, job)
            : runtime.load(std::move(content), execution, job);
    };
    if (workspace.runtime().info().provider == Provider::Cpu && computesInFloat16(audit->file())
        && !computesInFloat16(model.file())) {
        result.outputs = evaluator.measure(load(workspace.runtime(), Execution::Rounded),
                                           Execution::Rounded, job);
        if (const std::string overflow = describeFirstOverflow(audit->file(), *evaluator.samples(),
                                                               workspace.runtime(), job);
            !overflow.empty())
            inUse += ' ' + overflow;
    } else {
        const Session session = load(workspace.runtime().forExports(), Execution::Deployed);
        result.outputs = evaluator.measure(session, Execution::Deployed, job);
        result.leftToCpu = session->leftToCpu();
        if (workspace.runtime().info().provider != Provider::Plugin)
            result.latency = evaluator.time(session, job);
        if (sharesScalesInBatch(audit->file().graph))
            inUse += concat(' ', batchCaveat, measureInBatch(evaluator, session, job));
    }
    inUse += saturationCaveat(*audit);
    result.verdict = judgeExport(result.outputs, model.bytesOnDisk(), bytes, result.latency);
    result.verdict->reason += inUse;
    result.layers =
        evaluator.compareValues(result.audit->file(), probedValues(model, *result.audit), job);
    result.sqnrByLayer = seriesOfSqnrs(sqnrByLayer(model, result));
    audit->requireUnchanged();
    return result;
}

std::vector<std::optional<Sqnr>> sqnrByLayer(const Model& model, const FileComparison& compared)
{
    std::vector<std::optional<Sqnr>> result(model.layers().size());
    auto measured = compared.layers.begin();
    for (std::size_t i = 0; i < result.size() && measured != compared.layers.end(); ++i) {
        if (compared.audit->probeFor(i))
            result[i] = measured++->agreement.sqnr();
    }
    return result;
}

LayerAnalysis analyzeAudited(const Workspace& workspace, std::size_t layer, const Audit& audit,
                             Detail detail, const Job& job)
{
    return whileUnchanged(audit, [&] {
        LayerAnalysis result = audit.analyze(layer, detail);
        result[Part::Input] =
            audit.analyzeInput(layer, workspace.calibration(job), detail, workspace.backend());
        return result;
    });
}

std::vector<ValuePair> probedValues(const Model& model, const Audit& audit)
{
    std::vector<ValuePair> pairs;
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        if (const std::optional<Audit::Probe>& probe = audit.probeFor(i))
            pairs.push_back({model.layers()[i].id, probe->inFloat, probe->inQuantized});
    }
    return pairs;
}

} // namespace quantscope
