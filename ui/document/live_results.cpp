#include "ui/document/live_results.h"

#include "engine/measure/verdict.h"
#include "engine/plan/target_profile.h"
#include "engine/recover/recovery.h"
#include "engine/workspace/exporting.h"
#include "engine/workspace/file_comparison.h"
#include "viewers/kit/colors.h"

#include <utility>

namespace quantscope {
namespace {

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
    outcome.comparison->execution = executionOf(outcome.plan, outcome.runtime.provider);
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
    , m_previews(document)
    , m_cards([](const CardKey& key, const Job& job, const auto&) { return analyzeCard(key, job); },
              [this](std::size_t, std::size_t) { emit cardsChanged(); }, "Analyzing the layer")
    , m_layers(
          [](const FiguresKey& key, const Job& job, const auto&) {
              const auto& [workspace, layer, schemes, destination] = key.subject;
              return measureLayer(*workspace, layer, schemes, key.planned, destination, job);
          },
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
{
    connect(&m_previews, &Previews::changed, this, &LiveResults::followPreview);
    connect(&document.loading(), &JobLane::changed, this, [this] {
        if (m_document.isOpen() && !m_document.hasData())
            recordRun();
    });
    for (const auto signal : {&LiveResults::outcomeChanged, &LiveResults::speedChanged})
        connect(this, signal, this, &LiveResults::recordRun);
    connect(&document, &Document::modelChanged, this, &LiveResults::reset);
    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, &LiveResults::followRecipe);
    for (const auto signal :
         {&Document::cardsChanged, &Document::currentLayerChanged, &Document::pinnedChanged})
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
        CardResult result{
            key.slot, analyzeAudited(*workspace, layer, *key.audited->audit, Detail::Plots, job),
            key.audited->sqnrByLayer, layer, true};
        if (!key.scope.activation.empty())
            result.analysis[Part::Input] = {
                .absence = "Of a quantized file, only a layer's first input is shown."};
        return result;
    }
    const auto weightOf = [place = layer](const Workspace& each) {
        const std::vector<LayerWeight>& weights = each.model().layers()[place].weights;
        return weights.empty() ? nullptr : weights.front().values.data();
    };
    return {.slot = key.slot,
            .analysis = workspace->analyze(layer, schemes, key.scope, job, destination),
            .isRescaled = key.slot == pinnedSlot
                || (key.plain && weightOf(*key.plain) != weightOf(*workspace)),
            .isRotated = key.plain && isRotated(*workspace, layer),
            .showsResult = workspace->model().layers()[layer].hasResult(key.scope.activation)};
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

std::vector<JobLane*> LiveResults::lanes()
{
    std::vector<JobLane*> all{&m_recovery.lane()};
    std::ranges::copy(m_previews.lanes(), std::back_inserter(all));
    all.insert(all.end(), {&m_export.lane(), &m_cards.lane(), &m_layers.lane(), &m_speed.lane()});
    return all;
}

void LiveResults::refresh()
{
    m_previews.refresh();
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
    if (const std::optional<Spot>& pinned = m_document.pinned())
        cards.push_back({pinnedSlot, m_document.appliedTo(pinned->layer)});
    if (m_document.audited().audit)
        cards.push_back({Document::auditedSlot, {}});
    return cards;
}

void LiveResults::followRecipe()
{
    const RecipeKey key{m_document.sharedWorkspace(), m_document.recipe()};
    m_recovery.want(key.recipe.recover.any() ? std::vector{key} : std::vector<RecipeKey>());
    followRecovery();
    m_export.setWatched(!m_previews.isBusy());
    m_export.want({{key, m_document.savedFigures()}});
    const bool canBeTimed = profileOf(key.recipe.target).execution == Execution::Deployed;
    m_speed.want(canBeTimed ? std::vector{key} : std::vector<RecipeKey>());
}

/// The slower work on an edit waits for its preview, which then has the cores to itself.
void LiveResults::followPreview()
{
    if (!m_previews.current().isFresh || m_previews.isTrial())
        return;
    followCards();
    followLayers();
    m_export.setWatched(true);
}

void LiveResults::followRecovery()
{
    followCards();
    followLayers();
    emit recoveryChanged();
}

void LiveResults::followLayers()
{
    const Preview* preview = m_previews.latest();
    std::vector<FiguresKey> keys(m_document.layers().size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
        keys[i] = {keyFor(i)};
        if (preview != nullptr)
            std::ranges::transform(preview->quantizers.at(i), std::back_inserter(keys[i].planned),
                                   &QuantizerState::scheme);
    }
    m_layers.setWatched(false);
    m_layers.want(std::move(keys));
    m_layers.setWatched(m_previews.current().isFresh);
}

LiveResults::CardKey LiveResults::keyFor(const Card& card, std::size_t layer) const
{
    const SharedWorkspace& plain = m_document.sharedWorkspace();
    const LayerSchemes schemes = m_document.usable(card.schemes);
    CardKey key{
        {plain, layer, schemes, m_document.destinationFor(schemes)}, card.slot, m_cardScope};
    std::optional<QuantizerId> quantizer = m_document.currentQuantizer();
    if (const std::optional<Spot>& pinned = m_document.pinned();
        pinned && card.slot == pinnedSlot) {
        key.subject = keyFor(pinned->layer);
        key.scope.closeup.weightChannel = key.scope.closeup.inputChannel = std::nullopt;
        quantizer = pinned->quantizer;
    } else if (card.slot == recipeSlot) {
        key.subject = keyFor(layer);
        key.plain = plain;
    } else if (card.slot == Document::auditedSlot) {
        key.audited = m_audited;
    }
    if (quantizer
        && (quantizer->kind == QuantizerKind::Result
            || (quantizer->kind == QuantizerKind::Input && quantizer->index > 0))) {
        key.scope.activation = tensorOf(key.subject.workspace->model(), *quantizer);
        // The recipe gives a result a scheme of its own, where a card has only one for all.
        const QuantizerState* state = card.slot < 0 && m_previews.latest() != nullptr
            ? m_previews.latest()->find(*quantizer)
            : nullptr;
        if (state != nullptr)
            key.subject.schemes.activations = state->scheme;
    }
    return key;
}

void LiveResults::followCards()
{
    const std::optional<std::size_t> layer = m_document.currentLayer();
    if (!layer) {
        if (m_document.isOpen())
            emit cardsChanged();
        return;
    }
    std::vector<CardKey> keys;
    for (const Card& card : shownCards())
        keys.push_back(keyFor(card, *layer));
    m_cards.want(std::move(keys));
}

void LiveResults::recordRun()
{
    const Live<Outcome>& result = m_export.only();
    const Workspace& workspace = m_document.workspace();
    // Figures that a project came with cannot be told from others' while its data is missing.
    if (!result.isFresh || !result.value || workspace.hasData() != workspace.canEvaluate())
        return;
    if (!workspace.canEvaluate() && m_document.loading().isBusy())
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
