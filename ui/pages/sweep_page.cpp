#include "ui/pages/sweep_page.h"

#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTreeWidget>

namespace quantscope {

SweepPage::SweepPage(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_frame(new PlotFrame({}))
    , m_plot(new PlotView)
    , m_table(new QTreeWidget)
    , m_sweep([](const Key& key, const Job& job, const auto&) { return sweep(key, job); },
              [this](std::size_t, std::size_t) { showResult(); })
{
    m_sweep.setWatched(false);
    m_plot->setObjectName("sweepPlot");
    m_frame->row()->addWidget(m_plot);
    m_table->setObjectName("sweep");
    m_table->setAccessibleName(tr("Schemes of the sweep"));
    m_table->setHeaderLabels({tr("Scheme"), tr("Bits"), tr("SQNR (dB)")});
    m_table->headerItem()->setToolTip(
        1, tr("Bits for each weight, with the scales and zero points counted"));
    m_table->setRootIsDecorated(false);
    m_table->setAlternatingRowColors(true);
    m_table->setFixedWidth(fontMetrics().horizontalAdvance("uint4:block128:mse 00.00 SQNR (dB)")
                           + 70);
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    offerAsCsv(*m_table, tr("Save as CSV…"), document);

    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    row->addWidget(m_frame, 1);
    row->addWidget(m_table);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(row, 1);
    layout->addWidget(yielding(quiet(
        plainLabel(tr("Click a point, or press Enter on a row, to make it a card. Purple points "
                      "give the most for their bits; the target cannot run hollow ones.")))));

    connect(m_plot, &PlotView::pointPicked, this, &SweepPage::makeCard);
    connect(m_table, &QTreeWidget::activated, this,
            [this](const QModelIndex& index) { makeCard(index.row()); });
    for (const auto signal : {&Document::workspaceChanged, &Document::currentLayerChanged,
                              &Document::cardsChanged, &Document::recipeChanged})
        connect(&document, signal, this, &SweepPage::follow);
}

std::vector<SweepPoint> SweepPage::sweep(const Key& key, const Job& job)
{
    std::vector<Scheme> own(key.cards.size());
    std::ranges::transform(key.cards, own.begin(),
                           [](const Card& card) { return card.schemes.weights; });
    return sweepLayer(*key.workspace, key.layer, own, key.destination, job);
}

void SweepPage::follow()
{
    std::vector<Key> keys;
    if (const std::optional<std::size_t> layer = m_document.currentLayer())
        keys.push_back({m_document.sharedWorkspace(), *layer, m_document.cards(),
                        m_document.recipe().destination()});
    m_sweep.want(std::move(keys));
}

void SweepPage::showResult()
{
    if (!isVisible())
        return;
    const Live<std::vector<SweepPoint>>& result = m_sweep.only();
    m_points = result.isFresh && result.value ? *result.value : std::vector<SweepPoint>();
    fillTable();
    const std::optional<std::size_t> layer = m_document.currentLayer();
    m_frame->title()->setText(
        layer ? fontMetrics().elidedText(toQString(m_document.layerNames()[*layer].brief),
                                         Qt::ElideLeft, 400)
              : QString());
    if (!layer)
        draw(tr("The model has no layers."));
    else if (!result.isFresh)
        draw(tr("Trying the schemes…"));
    else
        draw(m_points.empty() && result.problem.isEmpty() ? tr("This layer has no weights.")
                                                          : result.problem);
    resetZoom();
}

void SweepPage::resetZoom()
{
    m_plot->setZoom({});
}

void SweepPage::draw(const QString& absence)
{
    PlotData plot{.kind = PlotData::Kind::Scatter,
                  .xLabel = tr("bits per weight, with scales"),
                  .yLabel = tr("SQNR (dB)"),
                  .placeholder = absence};
    const std::vector<Card>& cards = m_document.cards();
    for (const SweepPoint& point : m_points) {
        // A last point of 16 bits would crowd the rest into a corner; the table has it.
        if (infoOf(point.scheme.format).bits > 8 && &point == &m_points.back()
            && m_points.size() > 1)
            break;
        const auto card = std::ranges::find(cards, point.scheme,
                                            [](const Card& each) { return each.schemes.weights; });
        const int usual = point.isBest ? recipeSlot : floatSlot;
        plot.points.push_back({point.bitsPerWeight, point.sqnrDb,
                               card != cards.end() ? card->slot : usual,
                               (card != cards.end() ? slotLetter(card->slot) + "  " : QString())
                                   + toQString(point.scheme, Role::Weight),
                               !point.obstacle.empty(), point.isBest || card != cards.end()});
    }
    m_plot->setPlot(std::move(plot));
}

void SweepPage::fillTable()
{
    m_table->clear();
    for (const SweepPoint& point : m_points) {
        auto* item = new QTreeWidgetItem(m_table,
                                         {toQString(point.scheme, Role::Weight),
                                          QString::number(point.bitsPerWeight, 'f', 2),
                                          QString::number(point.sqnrDb, 'f', 1)});
        QFont font = m_table->font();
        font.setWeight(point.isBest ? QFont::DemiBold : QFont::Normal);
        font.setItalic(!point.obstacle.empty());
        item->setFont(0, font);
        item->setSizeHint(0, {0, fontMetrics().height() + 7});
        if (!point.obstacle.empty())
            item->setToolTip(0, asToolTip(toQString(point.obstacle)));
        for (const int column : {1, 2})
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
}

void SweepPage::makeCard(std::size_t point)
{
    const Scheme weights = m_points.at(point).scheme;
    emit cardMade(); // First, so that the new card starts no sweep.
    m_document.offerCard({weights, defaultSchemes(m_document.recipe(), true).activations});
}

void SweepPage::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    m_sweep.setWatched(true);
    showResult();
}

void SweepPage::hideEvent(QHideEvent* event)
{
    QWidget::hideEvent(event);
    m_sweep.setWatched(false);
}

} // namespace quantscope
