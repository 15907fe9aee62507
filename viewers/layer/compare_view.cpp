#include "viewers/layer/compare_view.h"

#include "viewers/kit/plot_links.h"
#include "viewers/kit/plot_view.h"
#include "viewers/layer/plot_panel.h"

#include <QGridLayout>

#include <utility>

namespace quantscope {

CompareView::CompareView(QWidget* parent)
    : QStackedWidget(parent)
    , m_links(new PlotLinks(this))
{
    const auto addPage = [this](Mode mode, int columns, std::initializer_list<View> views) {
        m_panels.emplace_back();
        auto* page = new QWidget;
        auto* grid = new QGridLayout(page);
        grid->setContentsMargins({});
        grid->setSpacing(6);
        int cell = 0;
        for (const View& view : views) {
            grid->addWidget(addPanel(view, mode), cell / columns, cell % columns);
            grid->setRowStretch(cell / columns, 1);
            grid->setColumnStretch(cell % columns, 1);
            ++cell;
        }
        addWidget(page);
    };
    PlotFrame::makeStage(*this);
    const View weights{Topic::Weights, Part::Weight, ViewKind::Values};
    const View error{Topic::Error, Part::Weight, ViewKind::ErrorPerChannel};
    const View values{Topic::Activations, Part::Input, ViewKind::Values};
    const View sqnr{Topic::Error, Part::Input, ViewKind::SqnrPerChannel};
    addPage(Mode::Overlay, 2,
            {weights, values, {Topic::Scales, Part::Weight, ViewKind::ScalePerChannel}, error});
    addPage(Mode::Columns, 1, {weights, error});
    addPage(Mode::Overlay, 2,
            {values,
             {Topic::Activations, Part::Input, ViewKind::Ranges},
             {Topic::Activations, Part::Input, ViewKind::SqnrByClip},
             sqnr});
    addPage(Mode::Columns, 1, {values, sqnr});
}

PlotPanel* CompareView::addPanel(const View& view, Mode mode)
{
    auto* panel = new PlotPanel(view, mode == Mode::Columns);
    connect(panel, &PlotPanel::viewChosen, this, &CompareView::refresh);
    connect(panel, &PlotPanel::viewChosen, this, &CompareView::viewsChanged);
    connect(panel, &PlotPanel::plotAdded, this,
            [this, panel](PlotView* plot) { link(panel, plot); });
    m_panels.back().push_back(panel);
    return panel;
}

void CompareView::link(const PlotPanel* panel, PlotView* plot)
{
    m_links->add(plot);
    connect(plot, &PlotView::dataRequested, this, &CompareView::dataRequested);
    connect(plot, &PlotView::picked, this, [this, panel](std::size_t channel, bool byClick) {
        pick(panel->view().part, channel, byClick);
    });
    connect(plot, &PlotView::clipDragged, this,
            [this, panel](const PlotMarker& marker, bool finished) {
                drag(panel->view().part, marker, finished);
            });
    connect(plot, &PlotView::zoomed, this, [this, plot] {
        if (plot->plot().heat
            && std::exchange(m_focus.heat, plot->heatWindow()) != plot->heatWindow())
            emit viewsChanged();
    });
}

void CompareView::pick(Part part, std::size_t channel, bool toggles)
{
    std::optional<std::size_t>& picked =
        part == Part::Weight ? m_focus.weightChannel : m_focus.inputChannel;
    picked = toggles && picked == channel ? std::nullopt : std::optional(channel);
    refresh();
    emit viewsChanged();
}

void CompareView::drag(Part part, const PlotMarker& marker, bool finished)
{
    const auto card = std::ranges::find(m_cards, marker.slot, &CardResult::slot);
    const std::optional<TensorAnalysis> none;
    const std::optional<TensorAnalysis>& analysis =
        card != m_cards.end() ? card->analysis[part].analysis : none;
    if (!analysis)
        return;
    const Range full = analysis->range.withZero();
    const bool isUpper = marker.kind == PlotMarker::Kind::UpperClip;
    // Three digits are all that a hand can mean, and the range never closes altogether.
    const double least =
        analysis->scheme.symmetric || isUpper || full.upper == 0 ? full.amax() / 1000 : 0;
    const float reach =
        QString::number(std::max(isUpper ? marker.position : -marker.position, least), 'g', 3)
            .toFloat();
    Range range = analysis->scheme.method == RangeMethod::Clip
        ? analysis->scheme.fixedRange
        : full.within(analysis->representable);
    (isUpper ? range.upper : range.lower) = isUpper ? reach : -reach;
    if (reach > 0 || range.upper > 0)
        emit clipDragged(marker.slot, part == Part::Weight ? Role::Weight : Role::Activation,
                         analysis->scheme.symmetric ? Range{-reach, reach} : range, finished);
}

void CompareView::setResults(std::vector<CardResult> cards)
{
    const auto tensorsOf = [](const std::vector<CardResult>& results) {
        return results.empty() ? std::string()
                               : results.front().analysis[Part::Input].name
                + results.front().analysis[Part::Output].name;
    };
    const bool isAnotherLayer = tensorsOf(cards) != tensorsOf(m_cards);
    m_cards = std::move(cards);
    if (isAnotherLayer) {
        m_focus.weightChannel = m_focus.inputChannel = std::nullopt;
        resetZoom();
    } else {
        refresh();
    }
}

void CompareView::setMode(Mode mode)
{
    showPage((currentIndex() / 2 * 2) + static_cast<int>(mode));
}

void CompareView::setShowsActivation(bool showsActivation)
{
    showPage((showsActivation ? 2 : 0) + (currentIndex() % 2));
}

void CompareView::showPage(int page)
{
    if (page == currentIndex())
        return;
    setCurrentIndex(page);
    refresh();
    emit viewsChanged();
}

Scope CompareView::neededScope() const
{
    Scope scope(Detail::Plots, {m_focus.weightChannel, m_focus.inputChannel});
    for (const PlotPanel* panel : panels())
        widen(scope, panel->view(), m_focus.heat.value_or(HeatWindow()));
    return scope;
}

void CompareView::setLogCounts(bool logarithmic)
{
    m_logCounts = logarithmic;
    refresh();
}

void CompareView::resetZoom()
{
    m_links->forgetZooms();
    m_focus.heat = HeatWindow();
    refresh();
    emit viewsChanged();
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
        panel->setResults(m_cards, m_logCounts, m_focus);
    m_links->restoreZooms();
}

} // namespace quantscope
