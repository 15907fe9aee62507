#include "engine/workspace/exporting.h"

#include "engine/base/time_limit.h"
#include "engine/base/while_unchanged.h"
#include "engine/export/converted_nodes.h"
#include "engine/export/model_export.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/generator.h"
#include "engine/model/onnx_writer.h"
#include "engine/plan/target_profile.h"
#include "engine/recover/recovery.h"
#include "engine/runtime/oldest_runtime.h"
#include "engine/workspace/export_checks.h"
#include "engine/workspace/gguf_exporting.h"
#include "engine/workspace/staged_export.h"

namespace quantscope {
namespace {

/// A larger model whose data is external is exported a tensor at a time, to external data too.
constexpr std::uint64_t minStreamedBytes = 1'000'000'000;
constexpr std::size_t minParkedBytes = std::size_t{256} << 10U;

/// ONNX Runtime takes minutes to load a graph of many more.
constexpr std::size_t mostNodesTimedUnasked = 10'000;

bool isStreamed(const Model& model)
{
    return model.seq2seq() == nullptr && model.paths().size() > 1
        && model.bytesOnDisk() > minStreamedBytes;
}

/// The float model has loaded by now, so a refusal is the user's doing only if they chose the
/// runtime.
Session loadExport(const Runtime* runtime, const StagedExport* written, const Job& job,
                   Execution execution)
{
    try {
        return written->load(*runtime, execution, job);
    } catch (const Error& error) {
        job.throwIfCancelled();
        const std::string message = concat("The export was not written. ", error.what());
        if (runtime->info().provider == Provider::Plugin)
            throw badInput(message);
        if (runtime->info().library.empty())
            throw failure(message);
        throw badInput(message,
                       message.find("--runtime") == std::string::npos
                           ? " Choose another scheme or form, or another library with --runtime."
                           : "");
    }
}

/// Throws if the request cannot be met, before any time is spent on it.
void requireMeasurable(const Workspace& workspace, const Recipe& recipe,
                       const EvaluationRequest& request, const Job& job)
{
    if (request.answers && !workspace.canEvaluate())
        throw badInput("The answers come from running the model, so they need data.");
    if (!request.time || request.trialBy != nullptr)
        return;
    if (const TargetProfile& target = profileOf(recipe.target);
        target.execution != Execution::Deployed)
        throw badInput("Only ONNX Runtime is here to time a model, and that says nothing of an "
                       "export for ",
                       target.title, ". Choose the target ", inQuotes(targetName), '.');
    workspace.model().requireGraph();
    static_cast<void>(workspace.evaluator().timedInputs(job));
}

/// Takes one plan to its figures.
class Exporter {
public:
    /// `source` is the workspace after recovery, which has made the plan.
    Exporter(const Workspace& workspace, const Workspace& source, Plan plan,
             const EvaluationRequest& request, const Job& job)
        : m_workspace(workspace)
        , m_source(source)
        , m_request(request)
        , m_evaluator(isTrial() ? *request.trialBy : workspace.evaluator())
        , m_job(job)
    {
        outcome.runtime = workspace.runtime().info();
        outcome.inputBytes = workspace.model().bytesOnDisk();
        outcome.plan = std::move(plan);
        outcome.weights = weightShareOf(workspace.model(), outcome.plan);
        if (outcome.plan.integerGraph || !outcome.plan.destination.shapes.empty())
            outcome.inputs = workspace.model().graph().inputs;
        if (const Recovery* recovery = m_source.recovery())
            outcome.recovery = recovery->notes();
    }

    void runInMemory()
    {
        if (m_request.time && !isTrial() && !isDeployed())
            throw badInput(
                whyNoSpeed().empty()
                    ? "ONNX Runtime has no kernels for these schemes, so they cannot be timed."
                    : whyNoSpeed());
        const bool isCompared = m_request.quality && m_evaluator.samples();
        const bool isRun = isCompared || isTrial() || m_request.time || m_request.answers;
        std::optional<GraphFile> file;
        if (m_request.size || !isTrial()) {
            // Of a tensor that will not be run, only the size is needed.
            file = build([isRun](const Tensor& tensor) {
                return isRun ? tensor : Tensor::view(tensor.dtype(), tensor.shape(), nullptr);
            });
            outcome.outputBytes = exportedSize(m_workspace.model(), *file, inlineLimit());
        }
        publishIf(m_request.quality);
        if (!isRun)
            return;
        const Loader load = [&](Execution execution) {
            return file ? loadAsUsed(m_workspace.runtime().forExports(), m_workspace.model(), *file,
                                     execution, m_job)
                        : loadCandidate();
        };
        {
            const Session session = measure(load, isCompared);
            if (m_request.answers)
                outcome.answers = m_evaluator.answersOf(session, m_job);
            if (m_request.time && isDeployed())
                outcome.latency = m_evaluator.time(session, m_job, !isTrial());
        }
        if (isCompared && !isTrial())
            checkDefaults(load);
        publishIf(m_request.profile);
        if (m_request.profile && file)
            profile(*file, m_job);
    }

    void write(StagedExport& output)
    {
        const GraphFile file = build(std::bind_front(&StagedExport::parked, &output));
        m_job.report("Writing the model");
        outcome.outputBytes =
            whileUnchanged(m_workspace.model(), [&] { return output.write(file, inlineLimit()); });
    }

    /// Replaces the measured figures by those that new data will bear out.
    void useHeldOutFigures(const Recipe& recipe, const std::optional<Comparison>& known)
    {
        if (outcome.comparison)
            outcome.comparison =
                figuresForNewData(m_workspace, recipe, *outcome.comparison, known, m_job);
    }

    void verify(const Recipe& recipe, const StagedExport& written, const ExportOptions& options)
    {
        const auto load =
            std::bind_front(loadExport, &m_workspace.runtime().forExports(), &written, m_job);
        const std::optional<std::string> whyNotRun = whyNotRunnable();
        Session session;
        if (!whyNotRun) {
            session = measure(load, m_workspace.canEvaluate());
            unlessMadeUpInputsFail([&] {
                requireFiniteOutputs(m_workspace, session, outcome.comparison, m_job);
                checkDefaults(load);
            });
            useHeldOutFigures(recipe, options.heldOut);
        }
        outcome.whyNotTimed = isDeployed() ? whyNotRun.value_or("") : whyNoSpeed();
        if (!isDeployed())
            return;
        const TimeLimit limit(m_job, options.timingDeadline);
        const bool isDone = completes([&] {
            if (session)
                unlessMadeUpInputsFail(
                    [&] { outcome.latency = m_evaluator.time(session, limit.job()); });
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
    using Loader = std::function<Session(Execution)>;

    [[nodiscard]] bool isTrial() const { return m_request.trialBy != nullptr; }
    [[nodiscard]] const TargetProfile& target() const
    {
        return profileOf(outcome.plan.destination.target);
    }
    [[nodiscard]] bool streams() const { return isStreamed(m_workspace.model()); }
    [[nodiscard]] std::uint64_t inlineLimit() const { return streams() ? 0 : maxInlineBytes; }

    /// The large tensors of a model that `streams()` pass through `keep`.
    [[nodiscard]] GraphFile build(const TensorSink& keep)
    {
        auto [file, origins] = buildQuantizedModel(
            m_source.model(), outcome.plan, BuildFor::Target, m_source.backend(), m_job,
            [&](const Tensor& tensor) {
                return streams() && tensor.byteSize() >= minParkedBytes ? keep(tensor) : tensor;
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

    void publishIf(bool isMoreToCome) const
    {
        if (isMoreToCome && m_request.onPartial)
            m_request.onPartial(outcome);
    }

    [[nodiscard]] Session loadCandidate() const
    {
        return m_evaluator.load({m_source.model(), outcome.plan, m_source.backend()}, m_job);
    }

    /// Loads the export, or else the emulation that stands in for it, and compares it with float if
    /// asked to.
    Session measure(const Loader& load, bool isCompared)
    {
        const Execution execution = executionOf(outcome.plan, outcome.runtime.provider);
        // A fault of the float model is the one to report, so that is loaded first.
        if (isCompared)
            static_cast<void>(m_evaluator.outputs(m_job));
        Session session = execution == Execution::Emulated ? loadCandidate() : load(execution);
        outcome.leftToCpu = session->leftToCpu();
        if (isCompared)
            outcome.comparison = m_evaluator.measure(session, execution, m_job);
        return session;
    }

    [[nodiscard]] bool hasPlugin() const { return outcome.runtime.provider == Provider::Plugin; }

    /// Whether its time here is one that its users will see.
    [[nodiscard]] bool isDeployed() const
    {
        return !hasPlugin()
            && executionOf(outcome.plan, outcome.runtime.provider) == Execution::Deployed;
    }

    /// Returns sentences where one might expect a speed, though the export is not `isDeployed()`.
    [[nodiscard]] std::string whyNoSpeed() const
    {
        if (hasPlugin())
            return "A plugin provider may be a simulator, whose time is no speed.";
        return outcome.plan.floatTypes && target().execution == Execution::Deployed
            ? "A CPU's time says nothing of float16, which is for a GPU."
            : "";
    }

    /// Whether people will also run the export under other settings than it is measured with.
    [[nodiscard]] bool needsCheckOfDefaults() const
    {
        const bool isForOrt =
            target().isAlsoRunByDefault || target().execution == Execution::Deployed;
        return isForOrt && !isDeployed() && !hasPlugin() && !outcome.plan.needsEmulation();
    }

    void checkDefaults(const Loader& load)
    {
        if (!needsCheckOfDefaults())
            return;
        if (const auto warning =
                whyWrongByDefault(m_evaluator, load, executionOf(outcome.plan), m_job))
            outcome.plan.warnings.push_back(*warning);
    }

    void profile(const GraphFile& file, const Job& job)
    {
        outcome.nodeTimes = m_evaluator.profile(file, *outcome.origins, job);
        if (const auto advise = target().adviceWhenSlow;
            advise != nullptr && outcome.latency && outcome.latency->isSlower())
            outcome.adviceOnSpeed = advise(m_source.model(), outcome.plan);
    }

    /// Returns sentences if there is no data, and the model cannot be run on made-up inputs either.
    [[nodiscard]] std::optional<std::string> whyNotRunnable()
    {
        if (m_workspace.canEvaluate())
            return std::nullopt;
        if (std::optional<std::string> reason = whyNotTimedUnasked(m_workspace.model()))
            return reason;
        if (target().execution != Execution::Deployed && !needsCheckOfDefaults() && !hasPlugin())
            return "It is for another runtime.";
        unlessMadeUpInputsFail([&] {
            static_cast<void>(m_evaluator.timedInputs(m_job));
            static_cast<void>(m_evaluator.outputs(m_job));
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

    void explainSpeed(const StagedExport& written, const Job& job)
    {
        try {
            const GraphFile file = written.read();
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
    const Workspace& m_source;
    const EvaluationRequest& m_request;
    const Evaluator& m_evaluator;
    const Job& m_job;
};

} // namespace

Outcome evaluate(const Workspace& given, const Recipe& recipe, const EvaluationRequest& request,
                 const Job& job)
{
    // A trial's samples are those of the workspace that it was given.
    const Workspace workspace =
        request.trialBy != nullptr ? given : given.withShapesFor(recipe.destination(), job);
    requireMeasurable(workspace, recipe, request, job);
    std::optional<StagedExport> output;
    if (request.file) {
        std::vector<Path> inputs = workspace.inputPaths();
        std::ranges::copy(request.file->otherInputs, std::back_inserter(inputs));
        output.emplace(workspace.model(), request.file->output, std::move(inputs));
    }
    const Workspace source = workspace.recovered(recipe, job);
    source.model().requireGraph();
    source.model().requireUnchanged();
    Exporter exporter(workspace, source, source.plan(recipe, job), request, job);
    if (workspace.model().gguf()) {
        evaluateGguf(workspace, request, output ? &*output : nullptr, exporter.outcome, job);
    } else if (request.file && output) {
        exporter.write(*output);
        if (request.file->verify)
            exporter.verify(recipe, *output, *request.file);
    } else {
        exporter.runInMemory();
        if (request.trialBy == nullptr)
            exporter.useHeldOutFigures(recipe, {});
    }
    if (output) {
        job.throwIfCancelled();
        exporter.outcome.dataFile = output->commit();
    }
    return std::move(exporter.outcome);
}

Outcome evaluatePlan(const Workspace& workspace, Plan plan, const EvaluationRequest& request,
                     const Job& job)
{
    Exporter exporter(workspace, workspace, std::move(plan), request, job);
    exporter.runInMemory();
    return std::move(exporter.outcome);
}

std::optional<std::string> whyNotTimedUnasked(const Model& model)
{
    if (!isStreamed(model) && model.graph().nodes.size() <= mostNodesTimedUnasked)
        return std::nullopt;
    return "So large a model is not loaded only to time it. The command 'profile' times it.";
}

Outcome Workspace::evaluate(const Recipe& recipe, const Job& job,
                            const std::function<void(const Outcome&)>& onSize) const
{
    return quantscope::evaluate(*this, recipe, {.quality = true, .onPartial = onSize}, job);
}

Outcome Workspace::exportModel(const Recipe& recipe, const ExportOptions& options,
                               const Job& job) const
{
    return quantscope::evaluate(*this, recipe, {.file = options}, job);
}

} // namespace quantscope
