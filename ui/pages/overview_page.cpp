#include "ui/pages/overview_page.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QHideEvent>

namespace quantscope {

OverviewPage::OverviewPage(Document& document, const LiveResults& results, QWidget* parent)
    : OverviewView(parent)
    , m_document(document)
    , m_results(results)
    , m_glances([](const Key& key, const Job& job, const auto&) { return survey(key, job); },
                [this](std::size_t, std::size_t) {
                    if (isVisible() && !m_redraw.isActive())
                        m_redraw.start(120);
                },
                "Surveying the layers")
{
    m_glances.pause();
    m_redraw.setSingleShot(true);
    connect(&m_redraw, &QTimer::timeout, this, [this] { setModel(model()); });
    connect(&document, &Document::modelChanged, this, [this] {
        m_glances.want({});
        resetZoom();
    });
    connect(&results, &LiveResults::recoveryChanged, this, &OverviewPage::follow);
    for (const auto signal : {&Document::cardsChanged, &Document::currentLayerChanged})
        connect(&document, signal, this, &OverviewPage::follow);
    connect(this, &OverviewView::layerPicked, &document, &Document::setCurrentLayer);
}

LayerGlance OverviewPage::survey(const Key& key, const Job& job)
{
    const auto& [workspace, layer, schemes, destination] = key.applied;
    LayerGlance glance = glanceAt(*workspace, layer, schemes, destination, job);
    glance.cards = sqnrUnderCards(*key.plain, layer, key.cards, destination, job);
    return glance;
}

void OverviewPage::follow()
{
    if (!isVisible() || !m_document.isOpen())
        return;
    std::vector<LayerSchemes> cards;
    for (const Card& card : m_document.cards())
        cards.push_back(m_document.usable(card.schemes));
    std::vector<Key> keys(m_document.layers().size());
    for (std::size_t i = 0; i < keys.size(); ++i)
        keys[i] = {m_results.keyFor(i), m_document.sharedWorkspace(), cards};
    m_glances.want(std::move(keys));
    m_redraw.start(0);
}

ModelGlance OverviewPage::model() const
{
    ModelGlance model;
    model.hasData = m_document.hasData();
    model.current = m_document.currentLayer();
    for (const Card& card : m_document.cards())
        model.cards.emplace_back(card.slot,
                                 slotLetter(card.slot) + "  "
                                     + toQString(card.schemes.weights, Role::Weight));
    for (const Layer& layer : m_document.layers())
        model.names << toQString(layer.id);
    for (const Live<LayerGlance>& result : m_glances.all()) {
        std::optional<LayerGlance>& glance = model.layers.emplace_back(result.value);
        // A stale figure may be that of another card.
        if (glance && !result.isFresh)
            glance->cards.assign(model.cards.size(), std::nullopt);
    }
    model.layers.resize(m_document.layers().size());
    return model;
}

void OverviewPage::showEvent(QShowEvent* event)
{
    OverviewView::showEvent(event);
    follow();
    m_glances.setWatched(true);
}

void OverviewPage::hideEvent(QHideEvent* event)
{
    OverviewView::hideEvent(event);
    if (!event->spontaneous())
        m_glances.pause();
}

} // namespace quantscope
