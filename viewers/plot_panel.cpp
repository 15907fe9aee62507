#include "viewers/plot_panel.h"

#include "viewers/legend.h"
#include "viewers/plot_view.h"
#include "viewers/words.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QListView>
#include <QPainter>

namespace quantscope {
namespace {

/// The one number that sums up what `view` shows of a card.
Legend::Entry headline(int slot, const View& view, const TensorAnalysis& analysis)
{
    const QString about = analysis.estimated ? "≈" : "";
    const Sqnr sqnr = analysis.stats.sqnr();
    if (analysis.scheme.isNone())
        return {slot, PlotPanel::tr("float")};
    if (view.figure == Figure::CodesUnlike)
        return {slot,
                shortNumber(static_cast<double>(
                    analysis.unlike.at(static_cast<std::size_t>(view.rival)).count)),
                PlotPanel::tr("differ")};
    if (view.topic == Topic::Scales)
        return {slot, shortNumber(static_cast<double>(analysis.scaleCount)),
                analysis.scaleCount == 1 ? PlotPanel::tr("scale") : PlotPanel::tr("scales")};
    if (view.figure != Figure::Values && view.figure != Figure::SqnrPerChannel)
        return {slot, about + shortNumber(std::sqrt(analysis.stats.mse())), PlotPanel::tr("RMS")};
    if (sqnr.status != Sqnr::Status::Finite)
        return {slot, toQString(sqnr)};
    return {slot, about + QString::number(sqnr.db, 'f', 1), PlotPanel::tr("dB")};
}

} // namespace

PlotPanel::PlotPanel(Topic topic, bool inColumns, QWidget* parent)
    : QFrame(parent)
    , m_inColumns(inColumns)
    , m_title(new QLabel(topicName(topic)))
    , m_views(new QComboBox)
    , m_figures(new Legend)
    , m_row(new QHBoxLayout)
{
    const std::span<const View> views = allViews();
    for (std::size_t i = 0; i < views.size(); ++i) {
        const View& offered = views[i];
        if (inColumns || offered.topic == topic)
            m_views->addItem(inColumns ? topicName(offered.topic) + ": " + viewName(offered)
                                       : viewName(offered),
                             static_cast<int>(i));
        if (offered.topic == topic && view().topic != topic)
            m_views->setCurrentIndex(m_views->count() - 1);
    }
    m_views->setAccessibleName(tr("View"));
    m_views->setMaxVisibleItems(m_views->count());
    m_views->setSizeAdjustPolicy(inColumns ? QComboBox::AdjustToContents
                                           : QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_views->setMinimumContentsLength(8);
    m_views->view()->setMinimumWidth(m_views->view()->sizeHintForColumn(0) + 32);
    connect(m_views, &QComboBox::currentIndexChanged, this, &PlotPanel::viewChosen);
    QFont bold = m_title->font();
    bold.setWeight(QFont::DemiBold);
    m_title->setFont(bold);

    auto* header = new QHBoxLayout;
    header->setContentsMargins(8, 0, 4, 0);
    header->setSpacing(12);
    header->addWidget(m_title);
    header->addWidget(m_figures, 1);
    header->insertWidget(inColumns ? 0 : 2, m_views);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(3, 6, 3, 3);
    layout->setSpacing(2);
    layout->addLayout(header);
    layout->addLayout(m_row, 1);
    // With or without a choice, so that the plots of a row are level.
    header->addStrut(m_views->sizeHint().height());

    m_title->setVisible(!inColumns);
}

const View& PlotPanel::view() const
{
    return allViews()[m_views->currentData().toUInt()];
}

void PlotPanel::hideControls()
{
    if (view().topic != Topic::Weights)
        m_title->setText(topicName(view().topic) + ", " + viewName(view()));

    m_views->hide();
}

void PlotPanel::setResults(const std::vector<CardResult>& cards, bool logCounts)
{
    setPlotCount(m_inColumns ? cards.size() : 1);
    for (std::size_t i = 0; i < m_plots.size(); ++i)
        m_plots[i]->setPlot(plotFor(view(), cards, logCounts,
                                    m_inColumns ? std::optional(cards[i].slot) : std::nullopt));

    std::vector<Legend::Entry> figures;
    for (const CardResult& card : cards) {
        if (const std::optional<TensorAnalysis>& analysis = card.analysis[view().part].analysis;
            analysis && view().figure != Figure::SqnrPerLayer)
            figures.push_back(headline(card.slot, view(), *analysis));
    }
    m_figures->setEntries(std::move(figures));

    int offered = 0;
    auto* list = qobject_cast<QListView*>(m_views->view());
    for (int row = 0; list != nullptr && !cards.empty() && row < m_views->count(); ++row) {
        list->setRowHidden(row,
                           !isWorthOffering(allViews()[m_views->itemData(row).toUInt()], cards)
                               && row != m_views->currentIndex());
        offered += list->isRowHidden(row) ? 0 : 1;
    }
    m_views->setVisible(offered > 1);
}

void PlotPanel::setPlotCount(std::size_t count)
{
    while (m_plots.size() > count) {
        delete m_plots.back();
        m_plots.pop_back();
    }
    while (m_plots.size() < count) {
        m_plots.push_back(new PlotView);
        m_row->addWidget(m_plots.back(), 1);
        emit plotAdded(m_plots.back());
    }
}

void PlotPanel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(inkColor(palette(), 0.14));
    painter.setBrush(inkColor(palette(), 0));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
}

} // namespace quantscope
