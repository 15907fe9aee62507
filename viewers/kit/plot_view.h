#pragma once

#include "viewers/kit/plot_data.h"

#include <QStackedWidget>

#include <optional>

class QLabel;
class QPushButton;

namespace quantscope {

class PlotCanvas;

/// One plot, or the reason that it is empty. The wheel or + and - zoom, dragging or the arrows pan,
/// and a double click or Home shows everything again.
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

    /// The span of the y axis.
    [[nodiscard]] std::pair<double, double> heights() const;

    /// The series as they are drawn at the present zoom.
    [[nodiscard]] const std::vector<PlotSeries>& drawn() const;
    [[nodiscard]] QStringList readout() const;

    /// Draws now what would otherwise wait for the event loop.
    void flush();

    /// What is in view, of a heat map that zooms.
    [[nodiscard]] HeatWindow heatWindow() const;

    /// Of the cards, whose levels are drawn at the present zoom.
    [[nodiscard]] std::vector<int> slotsWithLevels() const;

    /// Where a point of the data lies in the canvas.
    [[nodiscard]] QPoint pixelAt(double x, double y) const;

    /// The plot as it is zoomed, at a size for a page.
    [[nodiscard]] QImage image() const;
    [[nodiscard]] QByteArray pdf() const;

signals:
    /// A channel or a layer's number; `byClick` is false for the arrow keys.
    void picked(std::size_t index, bool byClick);
    void pointPicked(std::size_t point);

    /// `marker` has its new position. The last signal of a drag is `finished`.
    void clipDragged(const quantscope::PlotMarker& marker, bool finished);
    void zoomed();
    void cursorMoved(std::optional<double> x);
    void dataRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void press(const QMouseEvent* event);
    void follow(const QMouseEvent* event);
    void release(const QMouseEvent* event);
    bool handleKey(int key);
    [[nodiscard]] std::optional<PlotMarker> clipLineAt(QPointF pixel) const;
    [[nodiscard]] std::optional<std::size_t> pointAt(QPointF pixel) const;

    QPointF m_pressed;
    std::optional<PlotMarker> m_dragged;
    PlotData m_plot;
    PlotCanvas* m_canvas;
    QLabel* m_placeholder;
    QPushButton* m_chooseData;
};

} // namespace quantscope
