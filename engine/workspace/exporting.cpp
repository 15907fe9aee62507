#include "engine/workspace/exporting.h"

#include "engine/export/model_export.h"
#include "engine/measure/evaluator.h"
#include "engine/model/onnx_checks.h"
#include "engine/model/onnx_writer.h"
#include "engine/recover/recovery.h"

namespace quantscope {
namespace {

/// A larger model whose data is external is exported a tensor at a time, to external data too.
constexpr std::uint64_t minStreamedBytes = 1'000'000'000;
constexpr std::size_t minParkedBytes = std::size_t{256} << 10U;

/// The float model has loaded by now, so a refusal is not the user's doing.
Session loadExport(const Path& path, Execution execution)
{
    try {
        return {path, execution};
    } catch (const Error& error) {
        throw failure("The export was not written. ", error.what());
    }
}

/// Takes one recipe from its plan to its figures.
class Exporter {
public:
    Exporter(const Workspace& workspace, const Recipe& recipe, const Job& job)
        : m_workspace(workspace)
        , m_source(workspace.recovered(recipe, job))
        , m_job(job)
    {
        m_source.model().requireUnchanged();
        outcome.inputBytes = workspace.model().bytesOnDisk();
        outcome.plan = m_source.plan(recipe, job);
        if (const Recovery* recovery = m_source.recovery())
            outcome.recovery = recovery->notes();
    }

    [[nodiscard]] bool streams() const
    {
        const Model& model = m_workspace.model();
        return model.paths().size() > 1 && model.bytesOnDisk() > minStreamedBytes;
    }
    [[nodiscard]] std::uint64_t inlineLimit() const { return streams() ? 0 : maxInlineBytes; }

    /// The large tensors of a model that `streams()` pass through `keep`.
    [[nodiscard]] GraphFile build(const Keeper& keep)
    {
        auto [file, origins] =
            buildQuantizedModel(m_source.model(), outcome.plan, Lowering::ForTarget,
                                m_source.backend(), m_job, [&](const Tensor& tensor) {
                                    return keep && streams() && tensor.byteSize() >= minParkedBytes
                                        ? keep(tensor)
                                        : tensor;
                                });
        outcome.origins = std::make_shared<OriginMap>(std::move(origins));
        return std::move(file);
    }

    /// Runs the export, which `load` loads, or else the emulation that stands in for it.
    void measure(const std::function<Session(Execution)>& load, bool isTimed)
    {
        const Evaluator& evaluator = m_workspace.evaluator();
        const Execution execution = executionOf(outcome.plan);
        // A fault of the float model is the one to report, so that is loaded first.
        static_cast<void>(evaluator.outputs(m_job));
        const Session session = execution == Execution::Emulated
            ? Candidate{m_source.model(), outcome.plan, m_source.backend()}.load(m_job)
            : load(execution);
        outcome.comparison = evaluator.measure(session, execution, m_job);
        if (isTimed && execution == Execution::Deployed)
            outcome.latency = evaluator.time(session, m_job);
    }

    void verify(const Path& written)
    {
        if (m_workspace.canEvaluate())
            measure(std::bind_front(loadExport, written), true);
        // Without data a huge model is not loaded, which would take the memory that streaming has
        // spared.
        if (executionOf(outcome.plan) != Execution::Deployed
            || (streams() && !m_workspace.canEvaluate()))
            return;
        m_job.report("Finding the kernels");
        try {
            outcome.kernels =
                findKernels(m_source.model(), outcome.plan, readOnnx(written).content);
        } catch (const Error& error) {
            // Such as a model with operators of some vendor's. With data, the export has run by
            // now.
            outcome.plan.warnings.push_back(
                concat("It is not known which layers run on integers. ", error.what()));
        }
    }

    Outcome outcome;

private:
    const Workspace& m_workspace;
    Workspace m_source; ///< After recovery.
    const Job& m_job;
};

} // namespace

Outcome forecastExport(const Workspace& workspace, const Recipe& recipe, const Job& job)
{
    Exporter exporter(workspace, recipe, job);
    // Nothing will be run, so the size of a tensor is all that is needed of it.
    const GraphFile file = exporter.build(
        [](const Tensor& tensor) { return Tensor::view(tensor.dtype(), tensor.shape(), nullptr); });
    exporter.outcome.outputBytes = encodedSize(file, exporter.inlineLimit());
    return std::move(exporter.outcome);
}

Outcome evaluateExport(const Workspace& workspace, const Recipe& recipe, const Job& job,
                       const std::function<void(const Outcome&)>& onSize)
{
    if (!workspace.canEvaluate()) {
        Outcome outcome = forecastExport(workspace, recipe, job);
        if (onSize)
            onSize(outcome);
        return outcome;
    }
    Exporter exporter(workspace, recipe, job);
    GraphFile file = exporter.build({});
    exporter.outcome.outputBytes = encodedSize(file, exporter.inlineLimit());
    if (onSize)
        onSize(exporter.outcome);
    exporter.measure([&file](Execution execution) { return Session(std::move(file), execution); },
                     false);
    return std::move(exporter.outcome);
}

Outcome writeExport(const Workspace& workspace, const Recipe& recipe, const ExportOptions& options,
                    const Job& job)
{
    std::vector<Path> inputs = workspace.inputPaths();
    std::ranges::copy(options.otherInputs, std::back_inserter(inputs));
    StagedOutput output(options.output, std::move(inputs));

    Exporter exporter(workspace, recipe, job);
    {
        const GraphFile file = exporter.build([&output](const Tensor& tensor) {
            const std::shared_ptr<const MappedFile> parked = output.park(tensor.bytes());
            return Tensor::view(tensor.dtype(), tensor.shape(), parked->bytes().data(), parked);
        });
        job.report("Writing the model");
        if (const std::optional<std::string> complaint = checkerComplaint(file);
            complaint && !workspace.model().checkerWarning())
            throw failure("The quantized model fails ONNX's checker, so it was not written: ",
                          *complaint);
        writeOnnx(file, output, exporter.inlineLimit());
    }
    exporter.outcome.outputBytes = output.bytesWritten();
    if (options.verify)
        exporter.verify(output.stagedPath());
    job.throwIfCancelled();
    output.commit();
    return std::move(exporter.outcome);
}

} // namespace quantscope
