#include "engine/workspace/workspace.h"

#include "engine/base/cancellable_lock.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/fingerprint.h"
#include "engine/data/folder_listing.h"
#include "engine/data/model_folder.h"
#include "engine/data/seq2seq_folder.h"
#include "engine/measure/recorded_state.h"
#include "engine/recover/recovery.h"
#include "engine/runtime/llama_runtime.h"
#include "engine/sensitivity/measurement.h"
#include "engine/sensitivity/predictor.h"
#include "engine/workspace/data_opening.h"
#include "engine/workspace/workspace_contents.h"

#include <algorithm>
#include <mutex>

namespace quantscope {
namespace {

std::vector<std::string> remarksOnState(const StateLinks& state)
{
    std::vector<std::string> inputs;
    for (const StateLink& link : state) {
        if (link.isRecorded)
            inputs.push_back(inQuotes(link.input));
    }
    if (inputs.empty())
        return {};
    return {concat("The data is a stream: for ", listOf(inputs, 4),
                   " it holds what the model gave for the batch before. So each model is run on "
                   "its own state.")};
}

} // namespace

Workspace Workspace::open(const Path& path, std::shared_ptr<const Backend> backend, const Job& job)
{
    const std::vector<ModelPart> parts = partsIn(path);
    return {parts.empty() ? Model::load(modelFileIn(path), job) : Model::load(path, parts, job),
            std::move(backend)};
}

Workspace::Workspace(const std::shared_ptr<const Model>& model,
                     std::shared_ptr<const Backend> backend)
    : m_backend(std::move(backend))
    , m_memory(std::make_shared<MemoryBudget>())
    , m_contents(std::make_shared<Contents>(
          std::make_shared<CalibratedModel>(model, model->gguf() ? llamaRuntime() : openRuntime()),
          nullptr, m_memory, DataFacts()))
{
}

Workspace::Workspace(const std::shared_ptr<const CalibratedModel>& subject,
                     std::shared_ptr<const SampleSource> evaluation, const Workspace& like)
    : m_backend(like.m_backend)
    , m_memory(like.m_memory)
    , m_settings(like.m_settings)
    , m_contents(std::make_shared<Contents>(subject, std::move(evaluation), m_memory,
                                            like.m_contents->facts))
{
    m_contents->evaluator = evaluator().sharingReferenceWith(like.evaluator());
}

Workspace Workspace::withData(const DataSettings& settings, const Job& job) const
{
    model().requireGraph();
    const Path& evaluated =
        settings.evaluation.empty() ? settings.calibration : settings.evaluation;
    const bool generates = model().seq2seq() != nullptr || model().gguf();
    if (generates && !settings.state.empty())
        throw badInput("A model that generates carries its own cache, so it takes no state links.");
    if (generates)
        return withDrawnData(settings, {}, std::nullopt, job);
    return withDrawnData(settings, withRecordedState(settings.state, evaluator(), evaluated, job),
                         std::nullopt, job);
}

Workspace Workspace::withDrawnData(const DataSettings& settings, const StateLinks& state,
                                   std::optional<std::size_t> evaluationSamples,
                                   const Job& job) const
{
    DataSettings linked = settings;
    linked.state = state;
    const bool separate = !settings.evaluation.empty();
    const auto first = openData(evaluator(), linked, settings.calibration, settings.samples,
                                separate ? Path() : settings.labels, job);
    const auto second = separate ? openData(evaluator(), linked, settings.evaluation,
                                            evaluationSamples, settings.labels, job)
                                 : first;
    const Workspace bare = withMissingData(settings);
    bare.m_contents->evaluator = bare.evaluator().sharingReferenceWith(evaluator());
    bare.m_contents->facts = {.task = taskRequestOf(model(), settings),
                              .state = state,
                              .isEvaluationSeen = separate
                                  && 2 * first->sampleCount() > second->sampleCount()
                                  && isMostlyAmong(*second, *first, job),
                              .remarks = remarksOnState(state)};
    return model().gguf() && !separate ? bare.withWindowsSplit(first)
                                       : bare.withSamples(first, second);
}

std::optional<Workspace> Workspace::withSamplesHeldOut() const
{
    if (!canEvaluate() || evaluationSource() != calibrationSource()
        || calibrationSource()->feedCount() < 2)
        return std::nullopt;
    std::optional<Workspace>& apart = m_contents->withSamplesHeldOut;
    std::call_once(m_contents->splitting, [&] {
        const auto [fitting, heldOut] =
            splitForVerdict(calibrationSource(), evaluator().isStream());
        apart = withSamples(fitting, heldOut);
        apart->m_contents->evaluator = evaluator().on(heldOut);
    });
    return apart.value_or(*this).withBackend(m_backend);
}

Workspace Workspace::withFewerSamples(std::size_t calibration, std::size_t evaluation,
                                      const Job& job) const
{
    const std::size_t allCalibration = calibrationSource()->sampleCount();
    const std::size_t allEvaluation = evaluationSource()->sampleCount();
    if (calibration >= allCalibration && evaluation >= allEvaluation)
        return *this;
    DataSettings settings = m_settings;
    settings.samples = calibration;
    Workspace result = withDrawnData(settings, evaluator().state(), evaluation, job);
    result.m_contents->facts.remarks.push_back(concat(
        "The budget leaves time for ", calibration, " of the ", allCalibration,
        settings.evaluation.empty() ? " samples."
                                    : concat(" samples to calibrate on, and ", evaluation,
                                             " of the ", allEvaluation, " to evaluate on.")));
    return result;
}

Workspace Workspace::withSamples(std::shared_ptr<const SampleSource> calibration,
                                 std::shared_ptr<const SampleSource> evaluation) const
{
    return {std::make_shared<CalibratedModel>(m_contents->subject->model(), evaluator().runtime(),
                                              std::move(calibration)),
            std::move(evaluation), *this};
}

Workspace Workspace::withOwnCaches() const
{
    Workspace result(m_contents->subject, evaluationSource(), *this);
    result.m_contents->slot = m_contents->slot;
    return result;
}

Workspace Workspace::withMissingData(const DataSettings& settings) const
{
    Workspace result = withSamples(nullptr, nullptr);
    result.m_contents =
        std::make_shared<Contents>(result.m_contents->subject, nullptr, m_memory, DataFacts());
    result.m_settings = settings;
    return result;
}

Workspace Workspace::withCalibration(Calibration calibration) const
{
    Workspace result(std::make_shared<CalibratedModel>(m_contents->subject->model(),
                                                       evaluator().runtime(), calibrationSource(),
                                                       std::move(calibration)),
                     evaluationSource(), *this);
    result.m_contents->slot = m_contents->slot;
    return result;
}

Workspace Workspace::withSensitivity(Sensitivity sensitivity) const
{
    Workspace result(m_contents->subject, evaluationSource(), *this);
    result.m_contents->slot->predictor.emplace(m_contents->subject->model(),
                                               std::move(sensitivity));
    result.m_contents->slot->wasGiven = true;
    return result;
}

const Model& Workspace::model() const
{
    return *m_contents->subject->model();
}

bool Workspace::hasData() const
{
    return m_contents->subject->hasData();
}

bool Workspace::canEvaluate() const
{
    return calibrationSource() != nullptr;
}

bool Workspace::evaluatesOnCalibration() const
{
    return evaluationSource() == calibrationSource() || m_contents->facts.isEvaluationSeen;
}

std::string Workspace::fingerprint(const Job& job) const
{
    const std::scoped_lock lock(m_contents->hashing);
    std::optional<std::string>& cached = m_contents->fingerprint;
    if (!cached)
        cached = model().fingerprint(job);
    return *cached;
}

std::string Workspace::dataFingerprint(const Job& job) const
{
    const std::scoped_lock lock(m_contents->hashingData);
    std::string& cached = m_contents->dataFingerprint;
    if (cached.empty() && canEvaluate()) {
        const std::string first = fingerprintOf(*calibrationSource(), m_settings.calibration, job);
        cached = concat(first, ' ',
                        evaluationSource() == calibrationSource()
                            ? first
                            : fingerprintOf(*evaluationSource(), m_settings.evaluation, job));
    }
    return cached;
}

Magnitudes Workspace::weightMagnitudes(std::size_t layer) const
{
    std::unique_lock lock(m_contents->lookingUp);
    if (const auto found = m_contents->magnitudes.find(layer);
        found != m_contents->magnitudes.end())
        return found->second;
    lock.unlock();
    ValueSummary summary;
    if (const std::vector<LayerWeight>& weights = model().layers().at(layer).weights;
        !weights.empty())
        whileUnchanged(model(), [&] { m_backend->summarize(weights.front().values, summary); });
    lock.lock();
    return m_contents->magnitudes[layer] = Magnitudes::of(summary);
}

Workspace Workspace::withBackend(std::shared_ptr<const Backend> backend) const
{
    Workspace result = *this;
    result.m_backend = std::move(backend);
    return result;
}

Workspace Workspace::withRuntime(const SharedRuntime& runtime) const
{
    if (runtime->info() == this->runtime().info() || model().gguf())
        return *this;
    if (m_unrecovered)
        return m_unrecovered->withBackend(m_backend).withRuntime(runtime);
    Workspace result(m_contents->subject->withRuntime(runtime), evaluationSource(), *this);
    if (m_contents->slot->wasGiven)
        result.m_contents->slot = m_contents->slot;
    const std::scoped_lock lock(m_contents->hashingData);
    result.m_contents->dataFingerprint = m_contents->dataFingerprint;
    return result;
}

const Runtime& Workspace::runtime() const
{
    return *evaluator().runtime();
}

DataSettings Workspace::dataSettings() const
{
    return m_settings;
}

std::size_t Workspace::calibrationSamples() const
{
    const std::shared_ptr<const SampleSource>& unsplit = m_contents->facts.unsplit;
    return unsplit ? unsplit->sampleCount() : m_contents->subject->sampleCount();
}

std::shared_ptr<const SampleSource> Workspace::calibrationSource() const
{
    return m_contents->subject->samples();
}

std::shared_ptr<const SampleSource> Workspace::evaluationSource() const
{
    return evaluator().samples();
}

const Evaluator& Workspace::evaluator() const
{
    return m_contents->evaluator;
}

bool Workspace::hasRandomData() const
{
    return canEvaluate() && (calibrationSource()->isRandom() || evaluationSource()->isRandom());
}

std::vector<std::string> Workspace::dataWarnings() const
{
    if (!canEvaluate())
        return {};
    std::vector<std::string> warnings = m_contents->facts.remarks;
    if (hasRandomData())
        warnings.emplace_back("The data is random noise, so ranges and figures from it say little "
                              "about real inputs.");
    std::ranges::copy(evaluationSource()->remarks(), std::back_inserter(warnings));
    for (const std::string& remark : calibrationSource()->remarks()) {
        if (std::ranges::count(warnings, remark) == 0)
            warnings.push_back(remark);
    }
    std::vector<std::string> unreadable = calibrationSource()->unreadable();
    if (evaluationSource() != calibrationSource())
        std::ranges::copy(evaluationSource()->unreadable(), std::back_inserter(unreadable));
    if (!unreadable.empty())
        warnings.push_back(concat(countOf(unreadable.size(), "sample"),
                                  " could not be read: ", listOf(unreadable, 20), '.'));
    return warnings;
}

std::vector<Path> Workspace::inputPaths() const
{
    std::vector<Path> paths = model().paths();
    if (!paths.empty())
        std::ranges::copy(settingsFilesOf(paths.front()), std::back_inserter(paths));
    const Path& tokenizer = m_settings.text.tokenizer;
    if (!tokenizer.empty())
        std::ranges::copy(
            settingsFilesOf(isFolder(tokenizer) ? tokenizer / "tokenizer.json" : tokenizer),
            std::back_inserter(paths));
    paths.insert(paths.end(),
                 {m_settings.calibration, m_settings.evaluation, m_settings.labels,
                  m_settings.classes, tokenizer, runtime().info().library,
                  runtime().info().plugin.library});
    if (canEvaluate()) {
        std::ranges::copy(calibrationSource()->paths(), std::back_inserter(paths));
        std::ranges::copy(evaluationSource()->paths(), std::back_inserter(paths));
    }
    return paths;
}

const Calibration* Workspace::calibration(const Job& job) const
{
    return m_contents->subject->calibration(*m_backend, job);
}

bool Workspace::canPredict() const
{
    return canEvaluate() || m_contents->slot->wasGiven;
}

bool Workspace::knowsSensitivity() const
{
    const std::scoped_lock lock(m_contents->slot->measuring);
    return m_contents->slot->predictor.has_value();
}

const Predictor& Workspace::predictor(const Job& job) const
{
    if (!canPredict())
        throw badInput("Harm is predicted from runs of the model, so it needs data.");
    PredictorSlot& slot = *m_contents->slot;
    const auto lock = lockUnlessCancelled(slot.measuring, job);
    if (!slot.predictor && model().gguf())
        slot.predictor.emplace(m_contents->subject->model(),
                               whileUnchanged(model(), [&] { return sensitivityOfGguf(job); }));
    if (!slot.predictor) {
        // A rewritten model has the same task, and need not be loaded to find that out.
        const Evaluator& judge = m_unrecovered ? m_unrecovered->evaluator() : evaluator();
        const TaskSpec& task = judge.task(job);
        judge.unloadIfLarge();
        slot.predictor.emplace(m_contents->subject->model(), whileUnchanged(model(), [&] {
                                   return measureSensitivity(evaluator().on(calibrationSource()),
                                                             task, job);
                               }));
    }
    return *slot.predictor;
}

const Sensitivity& Workspace::sensitivity(const Job& job) const
{
    return predictor(job).sensitivity();
}

Prediction Workspace::predict(const Plan& plan, const Job& job, const Calibration* values) const
{
    return whileUnchanged(model(), [&] {
        return predictor(job).predict(
            plan, [&] { return calibration(job); }, values, *m_backend, job);
    });
}

std::optional<std::string> Workspace::whyNoRecovery(RecoverySteps steps) const
{
    return whyNotRecoverable(*m_contents->subject, steps);
}

Workspace Workspace::recovered(const Recipe& recipe, const Job& job) const
{
    if (!recipe.recover.any())
        return *this;
    if (m_unrecovered)
        return m_unrecovered->withBackend(m_backend).recovered(recipe, job);
    std::shared_ptr<const Recovery> recovery = whileUnchanged(model(), [&] {
        return m_contents->recoverer.recover(recipe, *m_backend, job,
                                             [&] { return planToFit(recipe, job); });
    });
    Workspace result = recovery->subject() == m_contents->subject
        ? *this
        : Workspace(recovery->subject(), evaluationSource(), *this);
    if (recovery->subject() != m_contents->subject) {
        const std::scoped_lock lock(m_contents->lookingUp);
        if (m_contents->rewritten.first.lock() != recovery->subject())
            m_contents->rewritten = {recovery->subject(), result.m_contents->slot};
        result.m_contents->slot = m_contents->rewritten.second;
    }
    result.m_recovery = std::move(recovery);
    result.m_unrecovered = std::make_shared<Workspace>(*this);
    return result;
}

Plan Workspace::plan(const Recipe& recipe, const Job& job) const
{
    // Rules name the values of the user's model, and a rotation gives a layer another input.
    const Model& named = m_unrecovered ? m_unrecovered->model() : model();
    return plan(schemesByLayer(recipe, named.layers(), hasData()), recipe.destination(), job);
}

Plan Workspace::plan(const std::vector<LayerSchemes>& schemes, const Destination& destination,
                     const Job& job) const
{
    requireSuited(model(), destination);
    return whileUnchanged(model(), [&] {
        Overrides overrides =
            m_recovery ? m_recovery->overridesFor(schemes, *m_backend, job) : Overrides();
        overrides.resize(schemes.size());
        for (std::size_t i = 0; i < schemes.size(); ++i)
            overrides[i] = withImportance(overrides[i], i, schemes[i].weights, job);
        Plan plan =
            makePlan(*m_contents->subject, schemes, destination, *m_backend, job, overrides);
        planBetweenLayers(plan, job);
        return plan;
    });
}

LayerAnalysis Workspace::analyze(std::size_t layer, const LayerSchemes& schemes, const Scope& scope,
                                 const Job& job, const Destination& destination) const
{
    const std::shared_ptr<const LayerOverride> fitted =
        m_recovery ? m_recovery->fittedFor(layer) : nullptr;
    const bool isKept = scope.detail == Detail::Figures && !fitted;
    const std::pair key(layer,
                        concat(toString(schemes.weights, Role::Weight), ' ',
                               toString(schemes.activations, Role::Activation), ' ',
                               nameOf(destination.target), nameOf(schemes.within(destination).form),
                               nameOf(destination.convention),
                               destination.constantBOnly ? concat(*destination.constantBOnly) : "",
                               ' ', scope.activation));
    if (isKept) {
        const std::scoped_lock lock(m_contents->lookingUp);
        if (const auto found = m_contents->figures.find(key);
            found != m_contents->figures.end() && found->second.schemes == schemes)
            return found->second;
    }
    LayerAnalysis result = whileUnchanged(model(), [&] {
        return analyzeLayer(model(), model().layers().at(layer), schemes, calibration(job), scope,
                            *m_backend, job, destination,
                            withImportance(fitted, layer, schemes.weights, job));
    });
    for (PartAnalysis& part : result.parts) {
        if (part.needsData && model().isCheckpoint())
            part = {.absence = "A checkpoint holds only weights, so it has no activations."};
    }
    if (isKept) {
        const std::scoped_lock lock(m_contents->lookingUp);
        m_contents->figures.emplace(key, result);
    }
    return result;
}

} // namespace quantscope
