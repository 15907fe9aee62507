#include "ui/overview_page.h"

#include "viewers/colors.h"
#include "viewers/words.h"

#include <QHideEvent>

#include <utility>

namespace quantscope {

OverviewPage::OverviewPage(Document& document, QWidget* parent)
    : OverviewView(parent)
    , m_document(document)
{
    m_redraw.setSingleShot(true);
    connect(&m_redraw, &QTimer::timeout, this, [this] {
        m_model.current = m_document.currentLayer();
        setModel(m_model);
    });
    connect(&document, &Document::modelChanged, this, &OverviewPage::startOver);
    connect(&document, &Document::workspaceChanged, this, [this] {
        m_measuredWith.assign(m_document.layers().size(), std::nullopt);
        refresh();
    });
    for (const auto signal : {&Document::recipeChanged, &Document::cardsChanged})
        connect(&document, signal, this, &OverviewPage::refresh);
    connect(&document, &Document::currentLayerChanged, this, [this] {
        if (isVisible())
            m_redraw.start(0);
    });
    connect(this, &OverviewView::layerPicked, &document, &Document::setCurrentLayer);
}

void OverviewPage::startOver()
{
    m_lane.abandon();
    m_model = {};
    for (const Layer& layer : m_document.layers())
        m_model.names << toQString(layer.id);
    m_model.layers.resize(m_document.layers().size());
    m_measuredWith.assign(m_model.layers.size(), std::nullopt);
    resetZoom();
}

void OverviewPage::redrawSoon()
{
    if (!m_redraw.isActive())
        m_redraw.start(120);
}

void OverviewPage::refresh()
{
    if (!isVisible() || !m_document.isOpen())
        return;
    std::vector<LayerSchemes> cards;
    m_model.cards.clear();
    for (const Card& card : m_document.cards()) {
        cards.push_back(m_document.usable(card.schemes));
        m_model.cards.emplace_back(card.slot,
                                   slotLetter(card.slot) + "  "
                                       + toQString(card.schemes.weights, Role::Weight));
    }
    const Destination destination = m_document.recipe().destination();
    if (cards != m_cards || destination != m_destination) {
        m_measuredWith.assign(m_model.layers.size(), std::nullopt);
        for (std::optional<LayerGlance>& layer : m_model.layers) {
            if (layer)
                layer->cards.assign(cards.size(), std::nullopt);
        }
    }
    m_cards = cards;
    m_destination = destination;
    m_model.hasData = m_document.hasData();
    std::vector<std::pair<std::size_t, LayerSchemes>> wanted;
    for (std::size_t i = 0; i < m_measuredWith.size(); ++i) {
        if (m_measuredWith[i] != m_document.appliedTo(i))
            wanted.emplace_back(i, m_document.appliedTo(i));
    }
    m_lane.start([this, wanted, cards, destination, workspace = m_document.workspace()](
                     const Job& job, const JobLane::Deliver& deliver) {
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            job.report("Surveying the layers", i, wanted.size());
            deliver([this, done = wanted[i],
                     glance = glanceAt(workspace, wanted[i].first, wanted[i].second, cards,
                                       destination, job)] {
                m_model.layers.at(done.first) = glance;
                m_measuredWith.at(done.first) = done.second;
                redrawSoon();
            });
        }
    });
    m_redraw.start(0);
}

void OverviewPage::showEvent(QShowEvent* event)
{
    OverviewView::showEvent(event);
    refresh();
}

void OverviewPage::hideEvent(QHideEvent* event)
{
    OverviewView::hideEvent(event);
    // What is still on its way would pass for fresh, whatever is edited from now on.
    if (!event->spontaneous())
        m_lane.abandon();
}

} // namespace quantscope
