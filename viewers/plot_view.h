#pragma once

#include "viewers/plot_data.h"

#include <QStackedWidget>

#include <optional>

class QLabel;
class QPushButton;

namespace quantscope {

class PlotCanvas;

/// One plot, or the reason that it is empty. The wheel zooms, dragging pans, and a double click
/// shows everything again.
class PlotView : public QStackedWidget {
    Q_OBJECT
public:
    /// Unset where the whole axis is in view.
    using Zoom = std::optional<std::pair<double, double>>;

    explicit PlotView(QWidget* parent = nullptr);

    /// The setters emit nothing.
    void setPlot(PlotData plot);
    void setZoom(const Zoom& zoom);
    void setCursorPosition(std::optional<double> x);

    [[nodiscard]] const PlotData& plot() const { return m_plot; }
    [[nodiscard]] Zoom zoom() const;

    /// The series as they are drawn at the present zoom.
    [[nodiscard]] const std::vector<PlotSeries>& drawn() const;
    [[nodiscard]] QStringList readout() const;

    /// Draws now what would otherwise wait for the event loop.
    void flush();

signals:
    void zoomed();
    void cursorMoved(std::optional<double> x);
    void dataRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    PlotData m_plot;
    PlotCanvas* m_canvas;
    QLabel* m_placeholder;
    QPushButton* m_chooseData;
};

} // namespace quantscope
