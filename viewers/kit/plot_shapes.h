#pragma once

// What a PlotCanvas is drawn with. Includes qcustomplot.h.

#include "viewers/kit/plot_data.h"

#include <qcustomplot.h>

namespace quantscope {

/// `series` is one of the plot's, as it is binned for the present zoom.
void addSeries(QCustomPlot& canvas, const PlotData& plot, const PlotSeries& whole);
void addMarker(QCustomPlot& canvas, const PlotMarker& marker);
void addPoint(QCustomPlot& canvas, const PlotPoint& point);

/// Whether they lie far enough apart, at the present zoom, to be drawn.
[[nodiscard]] bool areApart(const PlotLevels& levels, const QCPAxis& axis);

/// The heat map, the levels and the names of points, behind all else.
class PlotUnderlay : public QCPLayerable {
public:
    /// `plot` belongs to `canvas`.
    PlotUnderlay(QCustomPlot* canvas, const PlotData& plot);

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override;
    [[nodiscard]] QRect clipRect() const override;
    void draw(QCPPainter* painter) override;

private:
    void drawHeat(QCPPainter& painter, const PlotHeat& heat) const;

    /// Those that find room at the present zoom; the cards' first.
    void drawNames(QCPPainter& painter) const;

    void drawRules(QCPPainter& painter) const;
    /// Marks and counts what the axes leave out because it lies far below the bulk.
    void drawStragglers(QCPPainter& painter) const;

    const PlotData& m_plot;
};

} // namespace quantscope
