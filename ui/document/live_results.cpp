#include "ui/document/live_results.h"

#include "engine/measure/verdict.h"
#include "engine/plan/target_profile.h"
#include "engine/recover/recovery.h"
#include "engine/workspace/exporting.h"
#include "engine/workspace/file_comparison.h"
#include "engine/workspace/overview.h"
#include "viewers/kit/colors.h"

#include <utility>

namespace quantscope {
namespace {

LayerFigures measureLayer(const LayerKey& key, const Job& job)
{
    const LayerAnalysis analysis =
        key.workspace->analyze(key.layer, key.schemes, Detail::Figures, job, key.destination);
    LayerFigures figures{analysis.applied, analysis.whyFloat};
    if (!analysis.applied.weights.isNone())
        figures.weights = analysis.sqnr();
    if (const std::optional<TensorAnalysis>& input = analysis[Part::Input].analysis;
        input && !analysis.applied.activations.isNone())
        figures.input = input->stats.sqnr();
    figures.storedBytes = storedBytesOf(analysis);
    return figures;
}

bool isRotated(const Workspace& recovered, std::size_t layer)
{
    return std::ranges::any_of(recovered.recovery()->notes(), [&](const RecoveryNote& note) {
        return note.step == RecoveryStep::Rotate && note.isApplied
            && note.id == recovered.model().layers()[layer].id;
    });
}

Outcome measureExport(const RecipeKey& key, const std::optional<Comparison>& saved, const Job& job,
                      const std::function<void(const Outcome&)>& onSize)
{
    // An earlier release held no samples out.
    if (!saved || (saved->sampling == Sampling::Calibration && key.workspace->canEvaluate()))
        return key.workspace->evaluate(key.recipe, job, onSize);
    Outcome outcome = evaluate(*key.workspace, key.recipe, {.size = true}, job);
    outcome.comparison = saved;
    outcome.comparison->execution = executionOf(outcome.plan);
    return outcome;
}

Outcome timeExport(const RecipeKey& key, const Job& job,
                   const std::function<void(const Outcome&)>& onLatency)
{
    if (const std::optional<std::string> reason = whyNotTimedUnasked(key.workspace->model()))
        throw badInput(*reason);
    // Only the CPU's kernels can be timed one by one.
    const bool isOnCpu = key.workspace->runtime().info().provider == Provider::Cpu;
    return evaluate(*key.workspace, key.recipe,
                    {.time = true, .profile = isOnCpu, .onPartial = onLatency}, job);
}

} // namespace

LiveResults::LiveResults(Document& document, QObject* parent)
    : QObject(parent)
    , m_document(document)
    , m_cards([](const CardKey& key, const Job& job, const auto&) { return analyzeCard(key, job); },
              [this](std::size_t, std::size_t) { emit cardsChanged(); }, "Analyzing the layer")
    , m_layers(
          [](const LayerKey& key, const Job& job, const auto&) { return measureLayer(key, job); },
          [this](std::size_t first, std::size_t last) {
              if (!m_layers.all().empty())
                  emit layersChanged(first, last);
          },
          "Measuring the layers")
    , m_recovery(
          [](const RecipeKey& key, const Job& job, const auto&) {
              return std::make_shared<Workspace>(key.workspace->recovered(key.recipe, job));
          },
          [this](std::size_t, std::size_t) { followRecovery(); })
    , m_export(
          [](const ExportKey& key, const Job& job, const auto& publish) {
              return measureExport(key.subject, key.saved, job, publish);
          },
          [this](std::size_t, std::size_t) { followExport(); })
    , m_speed(timeExport, [this](std::size_t, std::size_t) { emit speedChanged(); })
    , m_diagnosis(
          [](const RecipeKey& key, const Job& job, const auto& publish) {
              return diagnoseWithin({}, *key.workspace, key.recipe, job, publish);
          },
          [this](std::size_t, std::size_t) { followDiagnosis(); })
{
    m_diagnosis.setWatched(false);
    connect(&document.loading(), &JobLane::changed, this, [this] {
        if (m_document.isOpen() && !m_document.hasData())
            recordRun();
    });
    for (const auto signal : {&LiveResults::outcomeChanged, &LiveResults::speedChanged})
        connect(this, signal, this, &LiveResults::recordRun);
    connect(&document, &Document::modelChanged, this, &LiveResults::reset);
    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, &LiveResults::followRecipe);
    for (const auto signal : {&Document::cardsChanged, &Document::currentLayerChanged})
        connect(&document, signal, this, &LiveResults::followCards);
    connect(&document, &Document::auditedChanged, this, [this] {
        m_audited = std::make_shared<FileComparison>(m_document.audited());
        followCards();
    });
}

CardResult LiveResults::analyzeCard(const CardKey& key, const Job& job)
{
    const auto& [workspace, layer, schemes, destination] = key.subject;
    if (key.audited) {
        return {key.slot,
                analyzeAudited(*workspace, layer, *key.audited->audit, Detail::Plots, job),
                key.audited->sqnrByLayer, layer, true};
    }
    const auto weightOf = [place = layer](const Workspace& each) {
        const std::vector<LayerWeight>& weights = each.model().layers()[place].weights;
        return weights.empty() ? nullptr : weights.front().values.data();
    };
    return {.slot = key.slot,
            .analysis = workspace->analyze(layer, schemes, key.scope, job, destination),
            .isRescaled = key.plain && weightOf(*key.plain) != weightOf(*workspace),
            .isRotated = key.plain && isRotated(*workspace, layer)};
}

void LiveResults::reset()
{
    // Nobody is told until the new model's results are asked for, which follows at once.
    const QSignalBlocker blocker(this);
    m_recovery.want({});
    m_cards.want({});
    m_layers.want({});
    m_export.want({});
    m_speed.want({});
    m_diagnosis.want({});
    m_audited.reset();
    m_outcome = {};
    m_comparison = {};
}

const Live<LayerFigures>& LiveResults::layer(std::size_t place) const
{
    static const Live<LayerFigures> blank;
    return place < m_layers.all().size() ? m_layers.all()[place] : blank;
}

SharedWorkspace LiveResults::recovered() const
{
    const Live<SharedWorkspace>& result = m_recovery.only();
    return result.isFresh ? result.value.value_or(nullptr) : nullptr;
}

std::optional<Verdict> LiveResults::verdict() const
{
    if (!m_outcome.isFresh || !m_outcome.value || !m_comparison.isFresh || !m_comparison.value
        || m_comparison.value->task.checks.empty())
        return std::nullopt;
    const Live<Outcome>& timed = speed();
    return judgeExport(
        m_comparison.value, m_outcome.value->inputBytes, m_outcome.value->outputBytes,
        (timed.isFresh || timed.isPartial) && timed.value ? timed.value->latency : std::nullopt);
}

LayerKey LiveResults::keyFor(std::size_t layer) const
{
    const SharedWorkspace after = recovered();
    return {after ? after : m_document.sharedWorkspace(), layer, m_document.appliedTo(layer),
            m_document.recipe().destination()};
}

void LiveResults::setCardScope(const Scope& scope)
{
    m_cardScope = scope;
    followCards();
}

void LiveResults::refresh()
{
    m_cards.refresh();
    m_recovery.refresh();
    m_layers.refresh();
    m_export.refresh();
    m_speed.refresh();
}

std::vector<Card> LiveResults::shownCards() const
{
    std::vector<Card> cards = m_document.cards();
    if (const std::optional<std::size_t> layer = m_document.currentLayer(); layer && recovered())
        cards.push_back({recipeSlot, m_document.appliedTo(*layer)});
    if (m_document.audited().audit)
        cards.push_back({Document::auditedSlot, {}});
    return cards;
}

void LiveResults::followRecipe()
{
    const RecipeKey key{m_document.sharedWorkspace(), m_document.recipe()};
    m_recovery.want(key.recipe.recover.any() ? std::vector{key} : std::vector<RecipeKey>());
    followRecovery();
    m_diagnosis.want(key.workspace->canEvaluate() ? std::vector{key} : std::vector<RecipeKey>());
    m_export.want({{key, m_document.savedFigures()}});
    const bool canBeTimed = profileOf(key.recipe.target).execution == Execution::Deployed;
    m_speed.want(canBeTimed ? std::vector{key} : std::vector<RecipeKey>());
}

void LiveResults::followRecovery()
{
    followCards();
    std::vector<LayerKey> keys(m_document.layers().size());
    for (std::size_t i = 0; i < keys.size(); ++i)
        keys[i] = keyFor(i);
    m_layers.want(std::move(keys));
    emit recoveryChanged();
}

void LiveResults::followCards()
{
    const std::optional<std::size_t> layer = m_document.currentLayer();
    if (!layer) {
        if (m_document.isOpen())
            emit cardsChanged();
        return;
    }
    const SharedWorkspace& plain = m_document.sharedWorkspace();
    std::vector<CardKey> keys;
    for (const auto& [slot, schemes] : shownCards()) {
        const bool isRecovered = slot == recipeSlot;
        keys.push_back({{isRecovered ? recovered() : plain, *layer, m_document.usable(schemes),
                         m_document.currentDestination()},
                        slot,
                        m_cardScope,
                        isRecovered ? plain : nullptr,
                        slot == Document::auditedSlot ? m_audited : nullptr});
    }
    m_cards.want(std::move(keys));
}

void LiveResults::watchDiagnosis(const QObject* page, bool isWatching)
{
    if (isWatching)
        m_diagnosisWatchers.insert(page);
    else
        m_diagnosisWatchers.erase(page);
    m_diagnosis.setWatched(!m_diagnosisWatchers.empty());
}

void LiveResults::followDiagnosis()
{
    std::vector<std::optional<double>> harm;
    if (const std::optional<Diagnosis>& found = diagnosis().value) {
        for (const Prediction::OfLayer& layer : found->prediction.layers)
            harm.push_back(layer.share);
        harm.resize(m_document.layers().size());
    }
    emit diagnosisChanged();
    const bool hasMoved = std::exchange(m_harm, harm) != harm;
    if (std::exchange(m_wasHarmOutdated, isHarmOutdated()) != isHarmOutdated() || hasMoved)
        emit harmChanged();
}

void LiveResults::recordRun()
{
    const Live<Outcome>& result = m_export.only();
    const Workspace& workspace = m_document.workspace();
    // Figures that a project came with cannot be told from others' while its data is missing.
    if (!result.isFresh || !result.value || workspace.hasData() != workspace.canEvaluate())
        return;
    if (!workspace.hasData() && m_document.loading().isBusy())
        return; // Its data is on the way.
    RecipeRun run = runOf(workspace, m_document.recipe());
    run.adopt(*result.value);
    if (const Live<Outcome>& timed = speed(); (timed.isFresh || timed.isPartial) && timed.value)
        run.adopt(*timed.value);
    m_document.recordRun(run);
}

void LiveResults::followExport()
{
    const Live<Outcome>& result = m_export.only();
    // A model that cannot be run still has its plan and its size.
    if (result.problem.isEmpty() || !result.isFresh || !m_outcome.isFresh)
        m_outcome = {result.value, result.isFresh || result.isPartial, result.problem};
    const std::optional<Comparison> figures =
        result.value ? result.value->comparison : std::nullopt;
    if (result.isFresh || (result.isPartial && figures))
        m_comparison = {figures, true, result.problem};
    else
        m_comparison.isFresh = false;
    m_speed.setWatched(result.isFresh && result.problem.isEmpty());
    emit outcomeChanged();
}

} // namespace quantscope
