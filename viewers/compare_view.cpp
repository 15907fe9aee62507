#include "viewers/compare_view.h"

#include "viewers/plot_panel.h"
#include "viewers/plot_view.h"

#include <QGridLayout>

namespace quantscope {

CompareView::CompareView(QWidget* parent)
    : QStackedWidget(parent)
{
    const auto addPage = [this](Mode mode, int columns, std::initializer_list<Topic> topics) {
        auto* page = new QWidget;
        auto* grid = new QGridLayout(page);
        grid->setContentsMargins({});
        grid->setSpacing(8);
        int cell = 0;
        for (const Topic topic : topics) {
            grid->addWidget(addPanel(topic, mode), cell / columns, cell % columns);
            grid->setRowStretch(cell / columns, 1);
            grid->setColumnStretch(cell % columns, 1);
            ++cell;
        }
        addWidget(page);
    };
    addPage(Mode::Overlay, 2, {Topic::Weights, Topic::Activations, Topic::Scales, Topic::Error});
    addPage(Mode::Columns, 1, {Topic::Weights, Topic::Error});
}

PlotPanel* CompareView::addPanel(Topic topic, Mode mode)
{
    auto* panel = new PlotPanel(topic, mode == Mode::Columns);
    connect(panel, &PlotPanel::viewChosen, this, &CompareView::refresh);
    connect(panel, &PlotPanel::viewChosen, this, &CompareView::viewsChanged);
    connect(panel, &PlotPanel::plotAdded, this, &CompareView::link);
    m_panels.at(static_cast<std::size_t>(mode)).push_back(panel);
    return panel;
}

void CompareView::link(PlotView* plot)
{
    const auto forLinked = [this, plot](const auto& action) {
        for (PlotView* other : plots()) {
            if (other->plot().link == plot->plot().link)
                action(other);
        }
    };
    connect(plot, &PlotView::dataRequested, this, &CompareView::dataRequested);
    connect(plot, &PlotView::cursorMoved, this, [forLinked](std::optional<double> x) {
        forLinked([x](PlotView* other) { other->setCursorPosition(x); });
    });
    connect(plot, &PlotView::zoomed, this, [this, plot, forLinked] {
        const PlotView::Zoom zoom = plot->zoom();
        if (zoom)
            m_zooms.insert(plot->plot().link, *zoom);
        else
            m_zooms.remove(plot->plot().link);
        forLinked([&](PlotView* other) { other->setZoom(zoom); });
    });
}

void CompareView::setResults(std::vector<CardResult> cards)
{
    const auto outputOf = [](const std::vector<CardResult>& results) {
        return results.empty() ? std::string() : results.front().analysis[Part::Output].name;
    };
    if (outputOf(cards) != outputOf(m_cards))
        m_zooms.clear();
    m_cards = std::move(cards);
    refresh();
}

void CompareView::setMode(Mode mode)
{
    setCurrentIndex(static_cast<int>(mode));
    refresh();
    emit viewsChanged();
}

Detail CompareView::neededDetail() const
{
    const auto compares = [](const PlotPanel* panel) {
        return panel->view().figure == Figure::CodesUnlike;
    };
    return std::ranges::any_of(panels(), compares) ? Detail::Conventions : Detail::Plots;
}

void CompareView::setLogCounts(bool logarithmic)
{
    m_logCounts = logarithmic;
    refresh();
}

void CompareView::resetZoom()
{
    m_zooms.clear();
    refresh();
}

const std::vector<PlotPanel*>& CompareView::panels() const
{
    return m_panels.at(currentIndex());
}

std::vector<PlotView*> CompareView::plots() const
{
    std::vector<PlotView*> all;
    for (const PlotPanel* panel : panels())
        all.insert(all.end(), panel->plots().begin(), panel->plots().end());
    return all;
}

void CompareView::refresh()
{
    for (PlotPanel* panel : panels())
        panel->setResults(m_cards, m_logCounts);
    for (PlotView* plot : plots()) {
        const auto zoom = m_zooms.constFind(plot->plot().link);
        plot->setZoom(zoom == m_zooms.constEnd() ? std::nullopt : PlotView::Zoom(*zoom));
    }
}

} // namespace quantscope
