#include "ui/live_results.h"

#include "viewers/colors.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// A scheme that does not suit one layer is that layer's problem, and stops nothing else.
template <typename T, typename Compute>
Live<T> computed(const Compute& compute)
{
    try {
        return {compute(), true, {}};
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Cancelled)
            throw;
        return {std::nullopt, true, QString::fromUtf8(error.what())};
    }
}

CardResult recoveredResult(const Workspace& plain, const Workspace& recovered, std::size_t layer,
                           LayerAnalysis analysis)
{
    const auto weightOf = [layer](const Workspace& workspace) {
        const std::vector<LayerWeight>& weights = workspace.model().layers()[layer].weights;
        return weights.empty() ? nullptr : weights.front().values.data();
    };
    return {.slot = recipeSlot,
            .analysis = std::move(analysis),
            .isRescaled = weightOf(plain) != weightOf(recovered)};
}

} // namespace

LiveResults::LiveResults(const Document& document, QObject* parent)
    : QObject(parent)
    , m_document(document)
{
    connect(&document, &Document::modelChanged, this, &LiveResults::reset);
    connect(&document, &Document::workspaceChanged, this, &LiveResults::outdateAll);
    connect(&document, &Document::cardsChanged, this, &LiveResults::updateCards);
    connect(&document, &Document::auditedChanged, this, [this] {
        m_cardsLayer.reset();
        updateCards();
    });
    connect(&document, &Document::currentLayerChanged, this, &LiveResults::updateCards);
    connect(&document, &Document::recipeChanged, this, &LiveResults::followRecipe);
    connect(&m_outcomeLane, &JobLane::failed, this, [this](const QString& message) {
        if (!m_outcome.isFresh)
            m_outcome = {std::nullopt, true, message};
        m_comparison = {std::nullopt, true, message};
        emit outcomeChanged();
    });
}

void LiveResults::reset()
{
    m_cards.clear();
    m_layers.assign(m_document.layers().size(), {});
    m_recovered.reset();
    m_outcome = {};
    m_comparison = {};
}

void LiveResults::setCardScope(const Scope& scope)
{
    if (std::exchange(m_cardScope, scope) != scope) {
        m_cardsLayer.reset();
        updateCards();
    }
}

void LiveResults::followRecipe()
{
    if (m_destination != m_document.recipe().destination()) {
        outdateAll();
        return;
    }
    updateLayers();
    updateOutcome();
}

void LiveResults::outdateAll()
{
    m_destination = m_document.recipe().destination();
    m_cardsLayer.reset();
    m_recovered.reset();
    for (LayerEntry& entry : m_layers)
        entry.sqnr.isFresh = false;
    m_comparison.isFresh = false;
    refresh();
}

void LiveResults::refresh()
{
    updateCards();
    updateLayers();
    if (!m_comparison.isFresh || !m_comparison.problem.isEmpty())
        updateOutcome();
}

std::vector<Card> LiveResults::shownCards() const
{
    std::vector<Card> cards = m_document.cards();
    if (const std::optional<std::size_t> layer = m_document.currentLayer(); layer && m_recovered)
        cards.push_back({recipeSlot, m_document.appliedTo(*layer)});
    if (m_document.audited().audit)
        cards.push_back({Document::auditedSlot, {}});
    return cards;
}

void LiveResults::updateCards()
{
    const std::optional<std::size_t> layer = m_document.currentLayer();
    std::vector<Live<CardResult>> results;
    std::vector<std::pair<std::size_t, Card>> wanted;
    for (Card card : layer ? shownCards() : std::vector<Card>()) {
        card.schemes = m_document.usable(card.schemes);
        const auto old = std::ranges::find_if(m_cards, [&](const Live<CardResult>& result) {
            return result.value && result.value->slot == card.slot;
        });
        Live<CardResult>& result =
            results.emplace_back(old == m_cards.end() ? Live<CardResult>() : *old);
        result.isFresh = result.isFresh && m_cardsLayer == layer && result.value
            && (card.slot == Document::auditedSlot
                || result.value->analysis.schemes == card.schemes);
        if (!result.isFresh)
            wanted.emplace_back(results.size() - 1, card);
    }
    m_cards = std::move(results);
    m_cardsLayer = layer;
    if (!m_document.isOpen())
        return;

    m_cardLane.start([this, wanted, layer = layer.value_or(0), audited = m_document.audited(),
                      scope = m_cardScope, recovered = m_recovered, destination = m_destination,
                      workspace = m_document.workspace()](const Job& job,
                                                          const JobLane::Deliver& deliver) {
        std::vector<std::pair<std::size_t, Live<CardResult>>> found;
        for (const std::pair<std::size_t, Card>& entry : wanted) {
            job.report("Analyzing the layer");
            const Card& card = entry.second;
            found.emplace_back(
                entry.first, computed<CardResult>([&] {
                    if (card.slot == Document::auditedSlot)
                        return CardResult{
                            card.slot, workspace.analyze(layer, *audited.audit, Detail::Plots, job),
                            audited.sqnrByLayer, layer, true};
                    if (card.slot == recipeSlot && recovered)
                        return recoveredResult(
                            workspace, *recovered, layer,
                            recovered->analyze(layer, card.schemes, scope, job, destination));
                    return CardResult{
                        card.slot, workspace.analyze(layer, card.schemes, scope, job, destination)};
                }));
        }
        // All at once, so that the plots never mix two layers.
        deliver([this, found = std::move(found)] {
            for (const auto& [index, result] : found)
                m_cards[index] = result;
            emit cardsChanged();
        });
    });
    emit cardsChanged();
}

void LiveResults::updateLayers()
{
    std::vector<std::pair<std::size_t, LayerSchemes>> wanted;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        LayerEntry& entry = m_layers[i];
        entry.sqnr.isFresh = entry.sqnr.isFresh && entry.schemes == m_document.appliedTo(i);
        entry.schemes = m_document.appliedTo(i);
        if (!entry.sqnr.isFresh)
            wanted.emplace_back(i, entry.schemes);
    }
    m_layerLane.start([this, wanted, destination = m_destination,
                       workspace = m_document.workspace()](const Job& job,
                                                           const JobLane::Deliver& deliver) {
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            job.report("Measuring the layers", i, wanted.size());
            const std::size_t layer = wanted[i].first;
            const Live<Sqnr> sqnr = computed<Sqnr>([&] {
                return workspace.analyze(layer, wanted[i].second, Detail::Figures, job, destination)
                    .sqnr();
            });
            deliver([this, layer, sqnr] {
                m_layers[layer].sqnr = sqnr;
                emit layersChanged(layer, layer);
            });
        }
    });
    if (!m_layers.empty())
        emit layersChanged(0, m_layers.size() - 1);
}

void LiveResults::updateOutcome()
{
    m_outcome.isFresh = m_comparison.isFresh = false;
    if (std::exchange(m_recovered, std::nullopt))
        updateCards();
    m_outcomeLane.start(
        [this, recipe = m_document.recipe(), workspace = m_document.workspace(),
         saved = m_document.savedFigures()](const Job& job, const JobLane::Deliver& deliver) {
            if (recipe.recover.any())
                deliver([this, recovered = workspace.recovered(recipe, job)] {
                    m_recovered = recovered;
                    updateCards();
                });
            const auto showSize = [&](const Outcome& sized) {
                deliver([this, sized] {
                    m_outcome = {sized, true, {}};
                    emit outcomeChanged();
                });
            };
            Outcome outcome =
                saved ? workspace.forecast(recipe, job) : workspace.evaluate(recipe, job, showSize);
            if (saved) {
                showSize(outcome);
                outcome.comparison = saved;
                outcome.comparison->execution = executionOf(outcome.plan);
            }
            deliver([this, comparison = outcome.comparison] {
                m_comparison = {comparison, true, {}};
                emit outcomeChanged();
            });
        });
    emit outcomeChanged();
}

} // namespace quantscope
