#include "engine/workspace/file_comparison.h"

#include "engine/base/while_unchanged.h"
#include "engine/data/derived_source.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/verdict.h"
#include "engine/runtime/oldest_runtime.h"

namespace quantscope {
namespace {

/// The first feed shows all but whether the labels are right, and whether any box is found.
void requireJudgeable(const Evaluator& evaluator, const Thresholds& thresholds, const Job& job)
{
    if (!thresholds.any())
        return;
    const std::shared_ptr<const SampleSource>& samples = evaluator.samples();
    Comparison first = evaluator.on(holdFeeds(samples, {samples->read()()})).measureBaseline(job);
    first.doubtOfLabels.clear();
    if (evaluator.task(job).boxes)
        first.task.agreement = 100;
    static_cast<void>(missedThresholds(first, thresholds));
    if (thresholds.maxDrop)
        static_cast<void>(missedThresholds(evaluator.measureBaseline(job), thresholds));
}

} // namespace

FileComparison compareFile(const Workspace& workspace, const Path& quantized, const Job& job,
                           const Thresholds& thresholds)
{
    const Evaluator& evaluator = workspace.evaluator();
    const Model& model = workspace.model();
    model.requireGraph();
    model.requireUnchanged();
    job.report("Matching the layers");
    LoadedFile loaded = readOnnx(quantized);
    std::uint64_t bytes = loaded.stamp.size;
    for (const FileStamp& data : loaded.dataFiles)
        bytes += data.size;
    if (workspace.canEvaluate())
        requireJudgeable(evaluator, thresholds, job);
    const std::shared_ptr<Audit> audit = about(shown(quantized), [&] {
        return std::make_shared<Audit>(evaluator.model(), loaded.content);
    });
    audit->watch(loaded.dataFiles);
    audit->requireUnchanged();
    FileComparison result{audit};
    result.bytes = bytes;
    result.outputs.runtime = workspace.runtime().info();
    result.paths = {loaded.stamp.path};
    std::ranges::transform(loaded.dataFiles, std::back_inserter(result.paths), &FileStamp::path);
    result.oldestRuntime = oldestRuntimeFor(loaded.content);
    if (!workspace.canEvaluate())
        return result;
    static_cast<void>(evaluator.outputs(job)); // A fault of the float model is reported first.
    {
        // The runtime would map external data itself, and die if that were cut short.
        const Session session = loaded.dataFiles.empty()
            ? workspace.runtime().loadFile(quantized, Execution::Deployed, job)
            : workspace.runtime().load(std::move(loaded.content), Execution::Deployed, job);
        result.outputs = evaluator.measure(session, Execution::Deployed, job);
        result.latency = evaluator.time(session, job);
    }
    result.verdict = judgeExport(result.outputs, model.bytesOnDisk(), bytes, result.latency);
    result.layers =
        evaluator.compareValues(result.audit->file(), probedValues(model, *result.audit), job);
    result.sqnrByLayer = ChannelSeries(model.layers().size());
    for (std::size_t i = 0; const std::optional<Sqnr>& sqnr : sqnrByLayer(model, result))
        result.sqnrByLayer.add(i++, sqnr ? sqnr->rank() : NAN);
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
