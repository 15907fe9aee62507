#include "ui/pages/compare_page.h"

#include "ui/pages/card_effect.h"
#include "ui/pages/scheme_card.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/legend.h"
#include "viewers/kit/words.h"
#include "viewers/layer/compare_view.h"

#include <QActionGroup>
#include <QBoxLayout>
#include <QGraphicsOpacityEffect>

#include <algorithm>
#include <utility>

namespace quantscope {

ComparePage::ComparePage(Document& document, LiveResults& results, QAction* pin, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_legend(new Legend)
    , m_view(new CompareView)
    , m_fade(new QGraphicsOpacityEffect(m_view))
{
    auto* cards = new QHBoxLayout;
    cards->setSpacing(6);
    for (std::size_t i = 0; i < Document::maxCards; ++i) {
        auto* card = new SchemeCard(document, results, i, this);
        card->setObjectName(QString("card%1").arg(i));
        cards->addWidget(card, 1, Qt::AlignTop);
        m_effects.push_back(&card->effect());
        connect(
            &card->effect().lane(), &JobLane::changed, this, [this] { followDrag(); },
            Qt::QueuedConnection);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(6);
    layout->addLayout(makeControls(pin));
    layout->addLayout(cards);
    layout->addWidget(m_view, 1);

    m_fade->setOpacity(0.4);
    m_fade->setEnabled(false);
    m_view->setGraphicsEffect(m_fade);
    m_fadeDelay.setSingleShot(true);
    m_fadeDelay.setInterval(200);
    connect(&m_fadeDelay, &QTimer::timeout, this, [this] { m_fade->setEnabled(true); });
    connect(m_view, &CompareView::dataRequested, this, &ComparePage::dataRequested);
    connect(m_view, &CompareView::viewsChanged, this,
            [this, &results] { results.setCardScope(m_view->neededScope()); });
    connect(m_view, &CompareView::clipDragged, this,
            [this](int slot, Role role, Range range, bool finished) {
                m_drag = [=, this] { m_document.dragClip(slot, role, range, finished); };
                followDrag(finished);
            });
    connect(&results, &LiveResults::cardsChanged, this, &ComparePage::showResults);
    for (const auto signal : {&Document::workspaceChanged, &Document::currentLayerChanged})
        connect(&document, signal, this, [this] {
            const std::optional<QuantizerId>& quantizer = m_document.currentQuantizer();
            m_view->setShowsActivation(quantizer && quantizer->kind != QuantizerKind::Weights);
        });
    connect(&document, &Document::modelChanged, this, [this] {
        m_drag = nullptr;
        m_view->setResults({});
        setEnabled(m_document.currentLayer().has_value());
    });
}

void ComparePage::followDrag(bool isFinished)
{
    if (!isFinished
        && (std::ranges::any_of(lanes(), &JobLane::isBusy)
            || !std::ranges::all_of(m_results.cards(), &Live<CardResult>::isFresh)))
        return;
    if (const std::function<void()> step = std::exchange(m_drag, nullptr))
        m_document.attempt(step);
}

std::vector<JobLane*> ComparePage::lanes() const
{
    std::vector<JobLane*> all(m_effects.size());
    std::ranges::transform(m_effects, all.begin(),
                           [](CardEffect* effect) { return &effect->lane(); });
    return all;
}

void ComparePage::refresh()
{
    std::ranges::for_each(m_effects, &CardEffect::refresh);
}

void ComparePage::resetZoom()
{
    m_view->resetZoom();
}

QLayout* ComparePage::makeControls(QAction* pin)
{
    QLabel* title = strong(new ElidingLabel("layerTitle"));
    for (const auto signal : {&Document::modelChanged, &Document::currentLayerChanged})
        connect(&m_document, signal, title, [this, title] {
            const std::optional<std::size_t> layer = m_document.currentLayer();
            title->setText(
                layer ? tr("%1  ·  %2")
                            .arg(m_document.titleOf({*layer, m_document.currentQuantizer()}),
                                 toQString(m_document.layers()[*layer].op))
                      : QString());
        });
    auto* row = new QHBoxLayout;
    row->setSpacing(4);
    row->addSpacing(4);
    row->addWidget(title, 1);
    row->addWidget(m_legend);
    row->addSpacing(8);
    row->addWidget(toolFor(pin, tr("Pin")));
    const auto add = [&](const char* name, const QString& text, const QKeySequence& shortcut,
                         const QString& tip) {
        auto* action = new QAction(text, this);
        action->setObjectName(name);
        action->setShortcut(shortcut);
        action->setToolTip(tip);
        m_actions << action;
        return action;
    };

    QAction* addCard =
        add("addCard", tr("&Add Card"), tr("Ctrl+T"), tr("Compare one more pair of schemes"));
    connect(addCard, &QAction::triggered, &m_document, &Document::addCard);
    for (const auto signal : {&Document::cardsChanged, &Document::modelChanged})
        connect(&m_document, signal, addCard, [this, addCard] {
            addCard->setEnabled(m_document.cards().size() < Document::maxCards);
        });
    row->addWidget(toolFor(addCard, tr("+ Card")));
    row->addSpacing(8);

    auto* modes = new QActionGroup(this);
    for (const CompareView::Mode mode : {CompareView::Mode::Overlay, CompareView::Mode::Columns}) {
        const bool overlay = mode == CompareView::Mode::Overlay;
        QAction* action = overlay
            ? add("overlay", tr("&Overlay"), tr("Ctrl+1"), tr("Draw all cards in each plot"))
            : add("columns", tr("&Columns"), tr("Ctrl+2"), tr("Give each card a column of plots"));
        action->setCheckable(true);
        action->setChecked(overlay);
        modes->addAction(action);
        connect(action, &QAction::toggled, this, [this, mode](bool isOn) {
            if (isOn)
                m_view->setMode(mode);
        });
        row->addWidget(toolFor(action, action->iconText()));
    }

    QAction* logCounts = add("logCounts", tr("&Logarithmic Counts"), tr("Ctrl+L"), {});
    logCounts->setCheckable(true);
    logCounts->setChecked(true);
    connect(logCounts, &QAction::toggled, m_view, &CompareView::setLogCounts);

    return row;
}

void ComparePage::showResults()
{
    const std::vector<Live<CardResult>>& results = m_results.cards();
    if (!std::ranges::all_of(results, &Live<CardResult>::isFresh)) {
        if (!m_fadeDelay.isActive())
            m_fadeDelay.start();
        return;
    }
    std::vector<CardResult> cards;
    std::vector<Legend::Entry> entries{{floatSlot, tr("float")}};
    const std::vector<Card> shown = m_results.shownCards();
    for (std::size_t i = 0; i < results.size(); ++i) {
        const Card& card = shown.at(i);
        // The cards have their letters and colours themselves.
        const std::optional<Spot>& pinned = m_document.pinned();
        if (card.slot == recipeSlot)
            entries.push_back({card.slot, tr("recovered")});
        else if (card.slot == pinnedSlot && pinned)
            entries.push_back({card.slot, m_document.titleOf(*pinned)});
        else if (card.slot == Document::auditedSlot)
            entries.push_back({card.slot, toQString(m_document.auditedPath().filename().string())});

        CardResult failed{card.slot, {}};
        failed.analysis.parts.fill({.absence = results[i].problem.toStdString()});
        cards.push_back(results[i].value.value_or(failed));
    }
    m_fadeDelay.stop();
    m_fade->setEnabled(false);
    m_legend->setEntries(std::move(entries));
    m_view->setResults(std::move(cards));
    followDrag();
}

} // namespace quantscope
