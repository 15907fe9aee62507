#include "engine/workspace/gguf_exporting.h"

#include "engine/base/while_unchanged.h"
#include "engine/data/derived_source.h"
#include "engine/export/gguf_export.h"
#include "engine/gguf/gguf_writer.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/token_windows.h"
#include "engine/plan/plan_bytes.h"
#include "engine/sensitivity/weight_noise.h"

namespace quantscope {
namespace {

Sampling samplingOf(const Workspace& workspace)
{
    if (workspace.evaluatesOnCalibration())
        return Sampling::Calibration;
    return workspace.dataSettings().evaluation.empty() ? Sampling::HeldOut : Sampling::Independent;
}

/// A search has measured these very bytes on all the windows, so one shows that the file runs.
Comparison verifyGguf(const Workspace& workspace, const Session& session,
                      const std::optional<Comparison>& known, const Job& job)
{
    const Evaluator& evaluator = workspace.evaluator();
    const bool isKnown = known && known->samples == evaluator.samples()->sampleCount();
    const Comparison figures =
        isKnown ? *known : evaluator.measure(session, Execution::Deployed, job);
    const bool isFinite = figures.worstSqnr().value_or(Sqnr()).status != Sqnr::Status::NonFinite;
    if ((isFinite ? evaluator.on(selectFeeds(evaluator.samples(), {0})) : evaluator)
            .findBrokenOutput(session, job))
        throw failure("The export was not written: on this data, its logits hold NaN or infinity "
                      "where the float model's do not. Choose finer types.");
    return figures;
}

} // namespace

void evaluateGguf(const Workspace& workspace, const EvaluationRequest& request,
                  StagedExport* output, Outcome& outcome, const Job& job)
{
    const Model& model = workspace.model();
    const Evaluator& evaluator =
        request.trialBy != nullptr ? *request.trialBy : workspace.evaluator();
    outcome.outputBytes = estimateBytes(model, outcome.plan);
    if (request.quality && request.onPartial)
        request.onPartial(outcome);
    const bool isRun = evaluator.samples()
        && (request.file ? request.file->verify : request.quality || request.answers);
    std::optional<StagedExport> scratch;
    if (output == nullptr && !isRun)
        return;
    if (output == nullptr)
        output = &scratch.emplace(model,
                                  std::filesystem::temp_directory_path() / "quantscope-trial.gguf",
                                  std::vector<Path>());
    whileUnchanged(model, [&] {
        output->write([&](std::ostream& stream) {
            writeGgufExport(model, outcome.plan, workspace.backend(), stream, job);
        });
    });
    if (!isRun)
        return;
    static_cast<void>(evaluator.outputs(job)); // A fault of the float model is reported first.
    const Session session = output->load(workspace.runtime(), Execution::Deployed, job);
    if (request.answers)
        outcome.answers = evaluator.answersOf(session, job);
    if (request.file)
        outcome.comparison = verifyGguf(workspace, session, request.file->heldOut, job);
    else if (request.quality)
        outcome.comparison = evaluator.measure(session, Execution::Deployed, job);
    if (outcome.comparison)
        outcome.comparison->sampling = samplingOf(workspace);
}

void writeImportance(const Workspace& workspace, StagedOutput& output, const Job& job)
{
    const Sensitivity& sensitivity = workspace.sensitivity(job);
    std::vector<NamedTensor> all;
    for (const Layer& layer : workspace.model().layers()) {
        const std::int64_t width = layer.weights.front().values.shape().back();
        if (const Importance own = importanceOf(sensitivity, layer))
            all.push_back({layer.id, Tensor::from({std::ssize(*own) / width, width}, *own)});
    }
    output.write([&](std::ostream& stream) {
        writeImatrix(all, workspace.dataSettings().calibration.filename().string(),
                     sensitivity.samples,
                     wholeWindowOf(workspace.calibrationSource()->read()()).size(), stream);
    });
}

} // namespace quantscope
