#include "engine/workspace/workspace.h"

#include "engine/evaluate/stateful_samples.h"
#include "engine/export/model_export.h"
#include "engine/model/onnx_checks.h"
#include "engine/model/onnx_writer.h"
#include "engine/workspace/recovery_cache.h"

#include <mutex>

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

} // namespace

Execution executionOf(const Plan& plan)
{
    if (plan.needsEmulation())
        return Execution::Emulated;
    return plan.destination.target == Target::Ort ? Execution::Deployed : Execution::Exact;
}

std::vector<std::string> Outcome::warnings() const
{
    std::vector<std::string> all = plan.warnings;
    if (outputBytes > inputBytes && !plan.quantized.empty())
        all.push_back(concat("The quantized model is larger than the float one: ",
                             formatBytes(outputBytes), " against ", formatBytes(inputBytes), '.'));
    if (latency && latency->isSlower() && !plan.quantized.empty())
        all.push_back(
            concat("On this CPU the quantized model is slower than the float one: a run takes ",
                   formatFixed(latency->quantized / latency->floatModel, 2), " times as long."));
    if (!comparison)
        return all;
    for (const auto& [name, agreement] : comparison->outputs) {
        if (agreement.sqnr().status == Sqnr::Status::NonFinite && !agreement.shapesDiffered())
            all.push_back(
                concat("The output ", inQuotes(name),
                       " holds NaN or infinity, in the float model or in the quantized one."));
    }
    return all;
}

struct Workspace::Data {
    std::shared_ptr<const SampleSource> calibration;
    std::shared_ptr<const SampleSource> evaluation;
};

/// Results that depend on the model and the data alone: every back end gives the same.
struct Workspace::Cache {
    std::mutex calibrating;
    std::optional<Calibration> calibration;

    std::mutex loading;
    std::optional<Session> floatSession;

    std::mutex lookingUp;
    std::map<std::pair<std::size_t, std::string>, LayerAnalysis> figures;
    std::map<std::size_t, Magnitudes> magnitudes;

    std::mutex hashing;
    std::optional<std::string> fingerprint;
};

Workspace Workspace::open(const Path& path, std::shared_ptr<const Backend> backend, const Job& job)
{
    return {Model::load(path, job), std::move(backend)};
}

Workspace::Workspace(std::shared_ptr<const Model> model, std::shared_ptr<const Backend> backend)
    : m_model(std::move(model))
    , m_backend(std::move(backend))
    , m_cache(std::make_shared<Cache>())
    , m_recoveryCache(std::make_shared<RecoveryCache>())
{
}

Workspace Workspace::withData(const DataSettings& settings, const Job& job) const
{
    const auto open = [&](const Path& path, std::optional<std::size_t> samples,
                          const Path& labels) {
        return openSamplesWithState({path, samples, labels, settings.preprocessing}, m_model,
                                    settings.state, job);
    };
    const bool separate = !settings.evaluation.empty();
    const auto first =
        open(settings.calibration, settings.samples, separate ? Path() : settings.labels);
    return withMissingData(settings).withSamples(
        first, separate ? open(settings.evaluation, std::nullopt, settings.labels) : first);
}

Workspace Workspace::withSamples(std::shared_ptr<const SampleSource> calibration,
                                 std::shared_ptr<const SampleSource> evaluation) const
{
    Workspace result = withMissingData(m_settings);
    result.m_data = std::make_shared<Data>(Data{std::move(calibration), std::move(evaluation)});
    return result;
}

Workspace Workspace::withMissingData(const DataSettings& settings) const
{
    Workspace result(m_model, m_backend);
    result.m_settings = settings;
    return result;
}

Workspace Workspace::withCalibration(Calibration calibration) const
{
    Workspace result = withMissingData(m_settings);
    result.m_data = m_data;
    result.m_cache->calibration = std::move(calibration);
    result.m_isCalibrated = true;
    return result;
}

std::string Workspace::fingerprint(const Job& job) const
{
    const std::scoped_lock lock(m_cache->hashing);
    std::optional<std::string>& cached = m_cache->fingerprint;
    if (!cached)
        cached = m_model->fingerprint(job);
    return *cached;
}

Magnitudes Workspace::weightMagnitudes(std::size_t layer) const
{
    std::unique_lock lock(m_cache->lookingUp);
    if (const auto found = m_cache->magnitudes.find(layer); found != m_cache->magnitudes.end())
        return found->second;
    lock.unlock();
    m_model->requireUnchanged();
    ValueSummary summary;
    if (const std::vector<LayerWeight>& weights = m_model->layers().at(layer).weights;
        !weights.empty())
        m_backend->summarize(weights.front().values, summary);
    lock.lock();
    return m_cache->magnitudes[layer] = Magnitudes::of(summary);
}

Workspace Workspace::withBackend(std::shared_ptr<const Backend> backend) const
{
    Workspace result = *this;
    result.m_backend = std::move(backend);
    return result;
}

DataSettings Workspace::dataSettings() const
{
    return m_settings;
}

std::size_t Workspace::calibrationSamples() const
{
    if (const Calibration* given = m_isCalibrated ? calibration() : nullptr)
        return given->samples;
    return m_data ? m_data->calibration->sampleCount() : 0;
}

std::size_t Workspace::evaluationSamples() const
{
    return m_data ? m_data->evaluation->sampleCount() : 0;
}

std::shared_ptr<const SampleSource> Workspace::calibrationSource() const
{
    return m_data ? m_data->calibration : nullptr;
}

std::shared_ptr<const SampleSource> Workspace::evaluationSource() const
{
    return m_data ? m_data->evaluation : nullptr;
}

bool Workspace::hasRandomData() const
{
    return m_data && (m_data->calibration->isRandom() || m_data->evaluation->isRandom());
}

std::vector<std::string> Workspace::dataWarnings() const
{
    if (!m_data)
        return {};
    std::vector<std::string> warnings;
    if (hasRandomData())
        warnings.emplace_back("The data is random noise, so ranges and figures from it say little "
                              "about real inputs.");
    std::ranges::copy(m_data->evaluation->remarks(), std::back_inserter(warnings));
    std::vector<std::string> unreadable = m_data->calibration->unreadable();
    if (m_data->evaluation != m_data->calibration)
        std::ranges::copy(m_data->evaluation->unreadable(), std::back_inserter(unreadable));
    if (!unreadable.empty())
        warnings.push_back(concat(countOf(unreadable.size(), "sample"),
                                  " could not be read: ", listOf(unreadable, 20), '.'));
    return warnings;
}

std::vector<Path> Workspace::inputPaths() const
{
    std::vector<Path> paths = m_model->paths();
    if (m_data) {
        std::ranges::copy(m_data->calibration->paths(), std::back_inserter(paths));
        std::ranges::copy(m_data->evaluation->paths(), std::back_inserter(paths));
    }
    return paths;
}

const Calibration* Workspace::calibration(const Job& job) const
{
    if (!hasData())
        return nullptr;
    const std::scoped_lock lock(m_cache->calibrating);
    std::optional<Calibration>& cached = m_cache->calibration;
    if (!cached) {
        m_model->requireUnchanged();
        cached = calibrate(*m_model, *m_data->calibration, *m_backend, job);
    }
    return &*cached;
}

Session Workspace::floatSession(const Job& job) const
{
    const std::scoped_lock lock(m_cache->loading);
    std::optional<Session>& cached = m_cache->floatSession;
    job.report("Loading the models into ONNX Runtime");
    if (!cached)
        cached.emplace(m_model->file(), Execution::Deployed);
    return *cached;
}

Plan Workspace::plan(const Recipe& recipe, const Job& job) const
{
    return plan(schemesByLayer(recipe, m_model->layers(), hasData()), recipe.destination(), job);
}

Plan Workspace::plan(const std::vector<LayerSchemes>& schemes, const Destination& destination,
                     const Job& job) const
{
    const bool calibrated = needsCalibration(*m_model, schemes, hasData(), destination);
    return makePlan(*m_model, schemes, destination, calibrated ? calibration(job) : nullptr,
                    *m_backend, job, overridesFor(schemes, job));
}

LayerAnalysis Workspace::analyze(std::size_t layer, const LayerSchemes& schemes, const Scope& scope,
                                 const Job& job, const Destination& destination) const
{
    const std::shared_ptr<const LayerOverride> fitted =
        m_recovered && !m_recovered->overrides.empty() ? m_recovered->overrides.at(layer) : nullptr;
    const bool isKept = scope.detail == Detail::Figures && !fitted;
    const std::pair key(layer,
                        concat(toString(schemes.weights, Role::Weight), ' ',
                               toString(schemes.activations, Role::Activation), ' ',
                               nameOf(destination.target), nameOf(destination.form),
                               nameOf(destination.convention)));
    if (isKept) {
        const std::scoped_lock lock(m_cache->lookingUp);
        if (const auto found = m_cache->figures.find(key); found != m_cache->figures.end())
            return found->second;
    }
    m_model->requireUnchanged();
    LayerAnalysis result =
        analyzeLayer(*m_model, m_model->layers().at(layer), schemes, calibration(job), scope,
                     *m_backend, job, destination, fitted);
    if (isKept) {
        const std::scoped_lock lock(m_cache->lookingUp);
        m_cache->figures.emplace(key, result);
    }
    return result;
}

LayerAnalysis Workspace::analyze(std::size_t layer, const Audit& audit, Detail detail,
                                 const Job& job) const
{
    m_model->requireUnchanged();
    LayerAnalysis result = audit.analyze(layer, detail);
    result[Part::Input] = audit.analyzeInput(layer, calibration(job), detail, *m_backend);
    return result;
}

bool Workspace::streams() const
{
    return m_model->paths().size() > 1 && m_model->bytesOnDisk() > minStreamedBytes;
}

GraphFile Workspace::build(const Recipe& recipe, Outcome& outcome, const Job& job,
                           const Keeper& keep) const
{
    m_model->requireUnchanged();
    outcome.inputBytes = m_model->bytesOnDisk();
    outcome.plan = plan(recipe, job);
    outcome.recovery = recoveryNotes();
    return buildQuantizedModel(
        *m_model, outcome.plan, Lowering::ForTarget, *m_backend, job, [&](const Tensor& tensor) {
            return keep && streams() && tensor.byteSize() >= minParkedBytes ? keep(tensor) : tensor;
        });
}

Session Workspace::sessionFor(const Plan& plan,
                              const std::function<Session(Execution)>& deliverable,
                              const Job& job) const
{
    const Execution execution = executionOf(plan);
    if (execution != Execution::Emulated)
        return deliverable(execution);
    return {buildQuantizedModel(*m_model, plan, Lowering::Emulated, *m_backend, job), execution};
}

void Workspace::verify(const Workspace& source, const Path& written, Outcome& outcome,
                       const Job& job) const
{
    const Execution execution = executionOf(outcome.plan);
    if (m_data) {
        const Session reference = floatSession(job);
        const Session candidate =
            source.sessionFor(outcome.plan, std::bind_front(loadExport, written), job);
        outcome.comparison = compareOutputs(*m_model, reference, candidate, *m_data->evaluation,
                                            job, m_settings.state);
        outcome.comparison->execution = execution;
        if (execution == Execution::Deployed)
            outcome.latency =
                measureLatency(*m_model, reference, candidate, *m_data->evaluation, job);
    }
    // Without data a huge model is not loaded, which would take the memory that streaming has
    // spared.
    if (execution != Execution::Deployed || (streams() && !m_data))
        return;
    job.report("Finding the kernels");
    try {
        outcome.kernels = findKernels(source.model(), outcome.plan, readOnnx(written).content);
    } catch (const Error& error) {
        // Such as a model with operators of some vendor's. With data, the export has run by now.
        outcome.plan.warnings.push_back(
            concat("It is not known which layers run on integers. ", error.what()));
    }
}

Outcome Workspace::forecast(const Recipe& recipe, const Job& job) const
{
    Outcome outcome;
    // Nothing will be run, so the size of a tensor is all that is needed of it.
    const GraphFile file =
        recovered(recipe, job).build(recipe, outcome, job, [](const Tensor& tensor) {
            return Tensor::view(tensor.dtype(), tensor.shape(), nullptr);
        });
    outcome.outputBytes = encodedSize(file, streams() ? 0 : maxInlineBytes);
    return outcome;
}

Outcome Workspace::evaluate(const Recipe& recipe, const Job& job,
                            const std::function<void(const Outcome&)>& onSize) const
{
    const Workspace source = recovered(recipe, job);
    Outcome outcome = m_data ? Outcome() : forecast(recipe, job);
    GraphFile file;
    if (m_data) {
        file = source.build(recipe, outcome, job, {});
        outcome.outputBytes = encodedSize(file, streams() ? 0 : maxInlineBytes);
    }
    if (onSize)
        onSize(outcome);
    if (m_data) {
        const Session reference = floatSession(job);
        const auto load = [&file](Execution execution) {
            return Session(std::move(file), execution);
        };
        outcome.comparison =
            compareOutputs(*m_model, reference, source.sessionFor(outcome.plan, load, job),
                           *m_data->evaluation, job, m_settings.state);
        outcome.comparison->execution = executionOf(outcome.plan);
    }
    return outcome;
}

Outcome Workspace::exportModel(const Recipe& recipe, const ExportOptions& options,
                               const Job& job) const
{
    std::vector<Path> inputs = inputPaths();
    std::ranges::copy(options.otherInputs, std::back_inserter(inputs));
    StagedOutput output(options.output, std::move(inputs));

    const Workspace source = recovered(recipe, job);
    Outcome outcome;
    {
        const GraphFile file = source.build(recipe, outcome, job, [&output](const Tensor& tensor) {
            const std::shared_ptr<const MappedFile> parked = output.park(tensor.bytes());
            return Tensor::view(tensor.dtype(), tensor.shape(), parked->bytes().data(), parked);
        });
        job.report("Writing the model");
        if (const std::optional<std::string> complaint = checkerComplaint(file);
            complaint && !m_model->checkerWarning())
            throw failure("The quantized model fails ONNX's checker, so it was not written: ",
                          *complaint);
        writeOnnx(file, output, streams() ? 0 : maxInlineBytes);
    }
    outcome.outputBytes = output.bytesWritten();
    if (options.verify)
        verify(source, output.stagedPath(), outcome, job);
    job.throwIfCancelled();
    output.commit();
    return outcome;
}

FileComparison Workspace::compareWith(const Path& quantized, const Job& job) const
{
    m_model->requireUnchanged();
    job.report("Matching the layers");
    GraphFile file = readOnnx(quantized).content;
    FileComparison result{
        about(shown(quantized), [&] { return std::make_shared<Audit>(m_model, std::move(file)); })};
    if (m_data) {
        const Session reference = floatSession(job);
        result.outputs =
            compareOutputs(*m_model, reference, Session(quantized, Execution::Deployed),
                           *m_data->evaluation, job, m_settings.state);
        result.layers =
            compareLayers(*m_model, *result.audit, *m_data->evaluation, job, m_settings.state);
        result.sqnrByLayer = ChannelSeries(m_model->layers().size());
        auto measured = result.layers.begin();
        for (std::size_t i = 0; i < m_model->layers().size(); ++i) {
            if (result.audit->probeFor(i))
                result.sqnrByLayer.add(i, measured++->agreement.sqnr().rank());
        }
    }
    return result;
}

} // namespace quantscope
