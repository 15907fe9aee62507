#include "engine/workspace/exporting.h"

#include "engine/base/time_limit.h"
#include "engine/base/while_unchanged.h"
#include "engine/export/converted_nodes.h"
#include "engine/export/model_export.h"
#include "engine/measure/evaluator.h"
#include "engine/model/onnx_checks.h"
#include "engine/model/onnx_writer.h"
#include "engine/plan/target_profile.h"
#include "engine/recover/recovery.h"
#include "engine/runtime/oldest_runtime.h"
#include "engine/workspace/export_checks.h"

namespace quantscope {
namespace {

/// A larger model whose data is external is exported a tensor at a time, to external data too.
constexpr std::uint64_t minStreamedBytes = 1'000'000'000;
constexpr std::size_t minParkedBytes = std::size_t{256} << 10U;

/// ONNX Runtime takes minutes to load a graph of many more.
constexpr std::size_t mostNodesTimedUnasked = 10'000;

bool isStreamed(const Model& model)
{
    return model.paths().size() > 1 && model.bytesOnDisk() > minStreamedBytes;
}

/// The float model has loaded by now, so a refusal is the user's doing only if they chose the
/// runtime.
Session loadExport(const Runtime* runtime, const Path& path, const Job& job, Execution execution)
{
    try {
        return runtime->loadFile(path, execution, job);
    } catch (const Error& error) {
        job.throwIfCancelled();
        const std::string message = concat("The export was not written. ", error.what());
        if (runtime->info().library.empty())
            throw failure(message);
        throw badInput(message,
                       message.find("--runtime") == std::string::npos
                           ? " Choose another scheme or form, or another library with --runtime."
                           : "");
    }
}

/// Takes one recipe from its plan to its figures.
class Exporter {
public:
    Exporter(const Workspace& workspace, const Recipe& recipe, const Job& job)
        : m_workspace(workspace)
        , m_source(workspace.recovered(recipe, job))
        , m_recipe(recipe)
        , m_job(job)
    {
        m_source.model().requireGraph();
        m_source.model().requireUnchanged();
        outcome.runtime = workspace.runtime().info();
        outcome.inputBytes = workspace.model().bytesOnDisk();
        outcome.plan = m_source.plan(recipe, job);
        outcome.weights = weightShareOf(workspace.model(), outcome.plan);
        if (const Recovery* recovery = m_source.recovery())
            outcome.recovery = recovery->notes();
    }

    [[nodiscard]] bool streams() const { return isStreamed(m_workspace.model()); }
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
        m_source.model().requireUnchanged();
        // The nodes that recovery has added stand for the layers that read them.
        if (&m_source.model() != &m_workspace.model()) {
            const ConvertedNodes added =
                findConvertedNodes(m_workspace.model().graph(), m_source.model().graph());
            for (auto& [result, origin] : origins) {
                if (const auto found = added.find(origin); found != added.end())
                    origin = found->second.origin;
            }
        }
        outcome.oldestRuntime = outcome.plan.needsEmulation() ? "" : oldestRuntimeFor(file);
        outcome.origins = std::make_shared<OriginMap>(std::move(origins));
        return std::move(file);
    }

    /// Runs the export, which `load` loads, or else the emulation that stands in for it.
    Session measure(const Evaluator& evaluator, const std::function<Session(Execution)>& load)
    {
        const Execution execution = executionOf(outcome.plan);
        // A fault of the float model is the one to report, so that is loaded first.
        static_cast<void>(evaluator.outputs(m_job));
        Session session = execution == Execution::Emulated
            ? evaluator.load({m_source.model(), outcome.plan, m_source.backend()}, m_job)
            : load(execution);
        if (evaluator.samples())
            outcome.comparison = evaluator.measure(session, execution, m_job);
        return session;
    }

    [[nodiscard]] bool isDeployed() const
    {
        return executionOf(outcome.plan) == Execution::Deployed;
    }

    /// Replaces the measured figures by those that new data will bear out.
    void generalize(const std::optional<Comparison>& known)
    {
        if (outcome.comparison)
            outcome.comparison =
                figuresForNewData(m_workspace, m_recipe, *outcome.comparison, known, m_job);
    }

    /// Whether people will also run the export under other settings than it is measured with.
    [[nodiscard]] bool needsCheckOfDefaults() const
    {
        return profileOf(m_recipe.target).isAlsoRunByDefault && !outcome.plan.needsEmulation();
    }

    void checkDefaults(const std::function<Session(Execution)>& load)
    {
        if (!needsCheckOfDefaults())
            return;
        if (const auto warning = whyWrongByDefault(m_workspace.evaluator(), load, m_job))
            outcome.plan.warnings.push_back(*warning);
    }

    void profile(const GraphFile& file, const Job& job)
    {
        outcome.nodeTimes = m_workspace.evaluator().profile(file, *outcome.origins, job);
        if (const auto advise = profileOf(outcome.plan.destination.target).adviceWhenSlow;
            advise != nullptr && outcome.latency && outcome.latency->isSlower())
            outcome.adviceOnSpeed = advise(m_source.model(), outcome.plan);
    }

    void verify(const Path& written, const ExportOptions& options)
    {
        const auto load = std::bind_front(loadExport, &m_workspace.runtime(), written, m_job);
        const std::optional<std::string> whyNotRun = whyNotRunnable();
        Session session;
        if (!whyNotRun) {
            session = measure(m_workspace.evaluator(), load);
            unlessMadeUpInputsFail([&] {
                requireFiniteOutputs(m_workspace, session, outcome.comparison, m_job);
                checkDefaults(load);
            });
            generalize(options.heldOut);
        }
        outcome.whyNotTimed = isDeployed() ? whyNotRun.value_or("") : "";
        if (!isDeployed())
            return;
        const TimeLimit limit(m_job, options.timingDeadline);
        const bool isDone = completes([&] {
            if (session)
                unlessMadeUpInputsFail(
                    [&] { outcome.latency = m_workspace.evaluator().time(session, limit.job()); });
            session.reset();
            // Without data a huge model is not loaded, which would take the memory that streaming
            // has spared.
            if (!streams() || m_workspace.canEvaluate())
                explainSpeed(written, limit.job());
        });
        if (!isDone && !outcome.latency)
            outcome.whyNotTimed = "The budget left no time for that.";
    }

    Outcome outcome;

private:
    /// Returns sentences if there is no data, and the model cannot be run on made-up inputs either.
    [[nodiscard]] std::optional<std::string> whyNotRunnable()
    {
        if (m_workspace.canEvaluate())
            return std::nullopt;
        if (std::optional<std::string> reason = whyNotTimedUnasked(m_workspace.model()))
            return reason;
        if (profileOf(m_recipe.target).execution != Execution::Deployed && !needsCheckOfDefaults())
            return "It is for another runtime.";
        unlessMadeUpInputsFail([&] {
            static_cast<void>(m_workspace.evaluator().timedInputs(m_job));
            static_cast<void>(m_workspace.evaluator().outputs(m_job));
        });
        return outcome.whyNotTimed.empty() ? std::nullopt : std::optional(outcome.whyNotTimed);
    }

    /// A model that does not run on made-up inputs is still written, with the reason why it is not
    /// timed.
    void unlessMadeUpInputsFail(const std::function<void()>& step)
    {
        try {
            step();
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::BadInput || m_workspace.canEvaluate())
                throw;
            outcome.whyNotTimed = error.what();
        }
    }

    void explainSpeed(const Path& written, const Job& job)
    {
        try {
            const GraphFile file = readOnnx(written).content;
            job.report("Finding the kernels");
            outcome.kernels =
                findKernels(m_workspace.runtime(), m_source.model(), outcome.plan, file, job);
            if (!outcome.slownessWarning().empty() && !whyNotTimedUnasked(m_workspace.model()))
                profile(file, job);
        } catch (const Error& error) {
            // Such as a model with operators of some vendor's. With data, the export has run by
            // now.
            job.throwIfCancelled();
            if (!outcome.kernels)
                outcome.plan.warnings.push_back(
                    concat("It is not known which layers run on integers. ", error.what()));
        }
    }

    const Workspace& m_workspace;
    Workspace m_source; ///< After recovery.
    const Recipe& m_recipe;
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
    {
        const GraphFile file = exporter.build({});
        exporter.outcome.outputBytes = encodedSize(file, exporter.inlineLimit());
        if (onSize)
            onSize(exporter.outcome);
        const auto load = [&](Execution execution) {
            return workspace.runtime().load(file, execution, job);
        };
        exporter.measure(workspace.evaluator(), load);
        exporter.checkDefaults(load);
    }
    exporter.generalize({});
    return std::move(exporter.outcome);
}

Outcome tryExport(const Workspace& workspace, const Recipe& recipe, const Evaluator& judge,
                  bool isTimed, const Job& job)
{
    Exporter exporter(workspace, recipe, job);
    GraphFile file = exporter.build({});
    exporter.outcome.outputBytes = encodedSize(file, exporter.inlineLimit());
    const Session session = exporter.measure(judge, [&](Execution execution) {
        return workspace.runtime().load(std::move(file), execution, job);
    });
    if (exporter.isDeployed() && isTimed)
        exporter.outcome.latency = judge.time(session, job, false);
    return std::move(exporter.outcome);
}

Outcome profileExport(const Workspace& workspace, const Recipe& recipe, const Job& job,
                      const std::function<void(const Outcome&)>& onLatency)
{
    if (const TargetProfile& target = profileOf(recipe.target);
        target.execution != Execution::Deployed)
        throw badInput("Only ONNX Runtime is here to time a model, and that says nothing of an "
                       "export for ",
                       target.title, ". Choose the target ", inQuotes(targetName), '.');
    workspace.model().requireGraph();
    const Evaluator& evaluator = workspace.evaluator();
    static_cast<void>(evaluator.timedInputs(job));
    Exporter exporter(workspace, recipe, job);
    if (!exporter.isDeployed())
        throw badInput("ONNX Runtime has no kernels for these schemes, so they cannot be timed.");
    const GraphFile file = exporter.build({});
    exporter.outcome.outputBytes = encodedSize(file, exporter.inlineLimit());
    exporter.outcome.latency =
        evaluator.time(workspace.runtime().load(file, Execution::Deployed, job), job);
    if (onLatency)
        onLatency(exporter.outcome);
    exporter.profile(file, job);
    return std::move(exporter.outcome);
}

std::vector<SampleAnswer> answersOfExport(const Workspace& workspace, const Recipe& recipe,
                                          const Job& job)
{
    if (!workspace.canEvaluate())
        throw badInput("The answers come from running the model, so they need data.");
    const Workspace source = workspace.recovered(recipe, job);
    const Plan plan = source.plan(recipe, job);
    return whileUnchanged(workspace.model(), [&] {
        return workspace.evaluator().answersOf(
            workspace.evaluator().load({source.model(), plan, source.backend()}, job), job);
    });
}

std::optional<std::string> whyNotTimedUnasked(const Model& model)
{
    if (!isStreamed(model) && model.graph().nodes.size() <= mostNodesTimedUnasked)
        return std::nullopt;
    return "So large a model is not loaded only to time it. The command 'profile' times it.";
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
        whileUnchanged(workspace.model(), [&] { writeOnnx(file, output, exporter.inlineLimit()); });
    }
    exporter.outcome.outputBytes = output.bytesWritten();
    if (options.verify)
        exporter.verify(output.stagedPath(), options);
    job.throwIfCancelled();
    output.commit();
    exporter.outcome.dataFile = output.companionPath();
    return std::move(exporter.outcome);
}

Outcome Workspace::evaluate(const Recipe& recipe, const Job& job,
                            const std::function<void(const Outcome&)>& onSize) const
{
    return evaluateExport(*this, recipe, job, onSize);
}

Outcome Workspace::exportModel(const Recipe& recipe, const ExportOptions& options,
                               const Job& job) const
{
    return writeExport(*this, recipe, options, job);
}

} // namespace quantscope
