#include "viewers/layer/plot_panel.h"

#include "viewers/kit/legend.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QListView>

namespace quantscope {
namespace {

/// The one number that sums up what `view` shows of a card.
Legend::Entry headline(int slot, const View& view, const TensorAnalysis& analysis)
{
    const QString about = analysis.estimated ? "≈" : "";
    const Sqnr sqnr = analysis.stats.sqnr();
    if (analysis.scheme.isNone())
        return {slot, PlotPanel::tr("float")};
    if (view.figure == ViewKind::CodesUnlike)
        return {slot,
                shortNumber(static_cast<double>(
                    analysis.unlike.at(static_cast<std::size_t>(view.rival)).count)),
                PlotPanel::tr("differ")};
    if (view.figure == ViewKind::Codes)
        return {slot, QString::number(100 * analysis.closeup.codesInUse, 'f', 0) + '%',
                PlotPanel::tr("in use")};
    if (view.figure == ViewKind::ErrorMap)
        return {slot,
                PlotPanel::tr("up to %1")
                    .arg(shortNumber(std::ranges::max(analysis.closeup.errorMap.cells))),
                {}};
    if (view.figure == ViewKind::ClippingAndRounding && analysis.stats.noise > 0)
        return {slot,
                QString::number(100 * analysis.stats.clippingNoise / analysis.stats.noise, 'f', 0)
                    + '%',
                PlotPanel::tr("clipping")};
    if (view.topic == Topic::Scales)
        return {slot, shortNumber(static_cast<double>(analysis.scaleCount)),
                analysis.scaleCount == 1 ? PlotPanel::tr("scale") : PlotPanel::tr("scales")};
    if (view.topic == Topic::Error && view.figure != ViewKind::SqnrPerChannel)
        return {slot, about + shortNumber(std::sqrt(analysis.stats.mse())), PlotPanel::tr("RMS")};
    if (sqnr.status != Sqnr::Status::Finite)
        return {slot, toQString(sqnr)};
    return {slot, about + QString::number(sqnr.db, 'f', 1), PlotPanel::tr("dB")};
}

bool hasHeadline(const View& view, const CardResult& card, const std::vector<PlotView*>& plots)
{
    const auto shows = [&card](const PlotView* plot) {
        return plot->plot().heat.value_or(PlotHeat()).slot == card.slot;
    };
    if (view.figure == ViewKind::ErrorMap)
        return std::ranges::any_of(plots, shows);
    return view.figure != ViewKind::SqnrPerLayer
        && (!card.isFile || view.figure < ViewKind::CodesUnlike);
}

} // namespace

PlotPanel::PlotPanel(const View& first, bool inColumns, QWidget* parent)
    : PlotFrame(topicName(first.topic), parent)
    , m_inColumns(inColumns)
    , m_views(new QComboBox)
{
    const Topic topic = first.topic;
    const std::span<const View> views = allViews();
    for (std::size_t i = 0; i < views.size(); ++i) {
        const View& offered = views[i];
        if (inColumns || offered.topic == topic)
            m_views->addItem(inColumns ? topicName(offered.topic) + ": " + viewName(offered)
                                       : viewName(offered),
                             static_cast<int>(i));
        if (inColumns || offered.topic == topic)
            m_views->setItemData(m_views->count() - 1, asToolTip(explanationOf(offered.figure)),
                                 Qt::ToolTipRole);
        if (offered.topic == topic && offered.part == first.part && offered.figure == first.figure)
            m_views->setCurrentIndex(m_views->count() - 1);
    }
    m_views->setObjectName("view");
    m_views->setAccessibleName(tr("View"));
    m_views->setMaxVisibleItems(24);
    m_views->setSizeAdjustPolicy(inColumns ? QComboBox::AdjustToContents
                                           : QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_views->setMinimumContentsLength(12);
    m_views->view()->setMinimumWidth(m_views->view()->sizeHintForColumn(0) + 32);
    connect(m_views, &QComboBox::currentIndexChanged, this, &PlotPanel::viewChosen);
    header()->insertWidget(inColumns ? 0 : 2, m_views);
    // With or without a choice, so that the plots of a row are level.
    header()->addStrut(m_views->sizeHint().height());
    title()->setVisible(!inColumns);
}

const View& PlotPanel::view() const
{
    return allViews()[m_views->currentData().toUInt()];
}

void PlotPanel::hideControls()
{
    if (view().figure != ViewKind::Values)
        title()->setText(topicName(view().topic) + ", " + viewName(view()));

    m_views->hide();
}

void PlotPanel::setResults(const std::vector<CardResult>& cards, bool logCounts,
                           const CloseupRequest& focus)
{
    for (QWidget* widget : std::initializer_list<QWidget*>{title(), legend(), m_views})
        widget->setToolTip(asToolTip(explanationOf(view().figure)));
    if (view().topic == Topic::Activations && !cards.empty()) {
        const QString tensor = cards.front().showsResult ? tr("Result") : tr("Input");
        title()->setText(view().part == Part::Input ? tensor : topicName(view().topic));
    }
    setPlotCount(m_inColumns ? cards.size() : 1);
    for (std::size_t i = 0; i < m_plots.size(); ++i)
        m_plots[i]->setPlot(plotFor(view(), cards, logCounts,
                                    m_inColumns ? std::optional(cards[i].slot) : std::nullopt,
                                    focus));

    std::vector<Legend::Entry> figures;
    for (const CardResult& card : cards) {
        if (const std::optional<TensorAnalysis>& analysis = card.analysis[view().part].analysis;
            analysis && hasHeadline(view(), card, m_plots))
            figures.push_back(headline(card.slot, view(), *analysis));
    }
    legend()->setEntries(std::move(figures));

    int offered = 0;
    auto* list = qobject_cast<QListView*>(m_views->view());
    for (int item = 0; list != nullptr && !cards.empty() && item < m_views->count(); ++item) {
        list->setRowHidden(item,
                           !isWorthOffering(allViews()[m_views->itemData(item).toUInt()], cards)
                               && item != m_views->currentIndex());
        offered += list->isRowHidden(item) ? 0 : 1;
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
        row()->addWidget(m_plots.back(), 1);
        emit plotAdded(m_plots.back());
    }
}

} // namespace quantscope
