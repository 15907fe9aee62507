#pragma once

// Includes qcustomplot.h, which is slow to compile: keep this out of other headers.

#include "viewers/kit/plot_data.h"

#include <qcustomplot.h>

#include <optional>

namespace quantscope {

class PlotCursor;

/// Draws one PlotData, and keeps its bins and its y axis suited to the zoom.
class PlotCanvas : public QCustomPlot {
public:
    explicit PlotCanvas(QWidget* parent);

    /// Keeps the zoom if the x axis means the same as before.
    void show(PlotData plot);

    void showAll();
    [[nodiscard]] bool isZoomed() const { return xAxis->range() != m_fullRange; }

    /// The series as they are drawn.
    [[nodiscard]] const std::vector<PlotSeries>& drawn() const { return m_drawn; }

    void setCursorPosition(std::optional<double> x);

    /// The lines of the cursor's read-out; none without a cursor.
    [[nodiscard]] QStringList readout() const;

    /// At this size, with a legend.
    void drawForSaving(QCPPainter& painter, QSize size);

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void applyPalette();
    void keepInBounds(const QCPRange& range);
    void redraw();
    void fitYAxis();
    void fitHeatAxis(const PlotHeat& heat, double least, double greatest);

    PlotData m_plot;
    std::vector<PlotSeries> m_drawn;
    QCPRange m_fullRange = xAxis->range(); ///< So a new plot is not zoomed.
    PlotCursor* m_cursor;
};

} // namespace quantscope
