#include "ui/sweep_page.h"

#include "ui/labels.h"
#include "ui/saving.h"
#include "viewers/plot_frame.h"
#include "viewers/plot_view.h"
#include "viewers/words.h"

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
{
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
    for (const auto signal :
         {&Document::modelChanged, &Document::currentLayerChanged, &Document::cardsChanged})
        connect(&document, signal, this, &SweepPage::outdate);
    connect(&document, &Document::recipeChanged, this, [this] {
        if (m_destination != m_document.recipe().destination())
            outdate();
    });

    connect(&m_lane, &JobLane::failed, this, &SweepPage::draw);
}

void SweepPage::outdate()
{
    m_isFresh = false;
    m_lane.abandon();
    refresh();
}

void SweepPage::refresh()
{
    const std::optional<std::size_t> layer = m_document.currentLayer();
    if (!isVisible() || m_isFresh)
        return;
    m_points.clear();
    fillTable();
    m_frame->title()->setText(
        layer ? fontMetrics().elidedText(toQString(m_document.layers()[*layer].id), Qt::ElideLeft,
                                         400)
              : QString());
    draw(layer ? tr("Trying the schemes…") : tr("The model has no layers."));
    if (!layer)
        return;
    m_destination = m_document.recipe().destination();
    std::vector<Scheme> own;
    for (const Card& card : m_document.cards())
        own.push_back(card.schemes.weights);
    m_lane.start(
        [this, own, layer = *layer, destination = m_destination,
         workspace = m_document.workspace()](const Job& job, const JobLane::Deliver& deliver) {
            deliver([this, points = sweepLayer(workspace, layer, own, destination, job)] {
                m_points = points;
                m_isFresh = true;
                fillTable();
                draw(points.empty() ? tr("This layer has no weights.") : QString());
                resetZoom();
            });
        });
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
    refresh();
}

} // namespace quantscope
