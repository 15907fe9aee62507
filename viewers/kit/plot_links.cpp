#include "viewers/kit/plot_links.h"

#include "viewers/kit/plot_view.h"

namespace quantscope {

void PlotLinks::add(PlotView* plot)
{
    m_plots.removeAll(nullptr);
    m_plots << plot;
    connect(plot, &PlotView::cursorMoved, this, [this, plot](std::optional<double> x) {
        forLinked(plot, [x](PlotView& other) { other.setCursorPosition(x); });
    });
    connect(plot, &PlotView::zoomed, this, [this, plot] {
        const PlotView::Zoom zoom = plot->zoom();
        if (zoom)
            m_zooms.insert(plot->plot().link, *zoom);
        else
            m_zooms.remove(plot->plot().link);
        forLinked(plot, [&zoom](PlotView& other) { other.setZoom(zoom); });
    });
}

void PlotLinks::restoreZooms() const
{
    for (const QPointer<PlotView>& plot : m_plots) {
        if (plot.isNull())
            continue;
        const auto zoom = m_zooms.constFind(plot->plot().link);
        plot->setZoom(zoom == m_zooms.constEnd() ? std::nullopt : PlotView::Zoom(*zoom));
    }
}

void PlotLinks::forLinked(const PlotView* plot, const std::function<void(PlotView&)>& action) const
{
    for (const QPointer<PlotView>& other : m_plots) {
        if (!other.isNull() && other->plot().link == plot->plot().link)
            action(*other);
    }
}

} // namespace quantscope
