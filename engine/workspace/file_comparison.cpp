#include "engine/workspace/file_comparison.h"

#include "engine/measure/evaluator.h"
#include "engine/measure/verdict.h"

namespace quantscope {

FileComparison compareFile(const Workspace& workspace, const Path& quantized, const Job& job)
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
    FileComparison result{about(shown(quantized), [&] {
        return std::make_shared<Audit>(evaluator.model(), std::move(loaded.content));
    })};
    if (!workspace.canEvaluate())
        return result;
    static_cast<void>(evaluator.outputs(job)); // A fault of the float model is reported first.
    {
        const Session session(quantized, Execution::Deployed);
        result.outputs = evaluator.measure(session, Execution::Deployed, job);
        result.latency = evaluator.time(session, job);
    }
    result.verdict = judgeExport(result.outputs, model.bytesOnDisk(), bytes, result.latency);
    result.layers =
        evaluator.compareValues(result.audit->file(), probedValues(model, *result.audit), job);
    result.sqnrByLayer = ChannelSeries(model.layers().size());
    auto measured = result.layers.begin();
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        if (result.audit->probeFor(i))
            result.sqnrByLayer.add(i, measured++->agreement.sqnr().rank());
    }
    return result;
}

LayerAnalysis analyzeAudited(const Workspace& workspace, std::size_t layer, const Audit& audit,
                             Detail detail, const Job& job)
{
    workspace.model().requireUnchanged();
    LayerAnalysis result = audit.analyze(layer, detail);
    result[Part::Input] =
        audit.analyzeInput(layer, workspace.calibration(job), detail, workspace.backend());
    return result;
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
