#pragma once

#include "viewers/graph/graph_scene.h"

#include <QWidget>

namespace quantscope {

/// A scene to pan and zoom, with a minimap. Items are known by their places in the outline.
///
/// Dragging or the wheel pans, and Ctrl with the wheel or + and - zoom. Home shows everything. The
/// arrow keys move from box to box.
class GraphView : public QWidget {
    Q_OBJECT
public:
    explicit GraphView(QWidget* parent = nullptr);

    /// With a new layout of the same outline, the item in focus keeps its place on the screen.
    /// These setters emit nothing.
    void setScene(GraphScene scene);
    void setFocusedItem(std::optional<std::size_t> item);
    void setPlaceholder(const QString& text);

    /// Scrolls to the box that shows the item, unless that is in view, and zooms in until it can
    /// be read.
    void bringIntoView(std::size_t item);
    void resetZoom();

    [[nodiscard]] const GraphScene& scene() const { return m_scene; }
    [[nodiscard]] std::optional<std::size_t> focusedItem() const { return m_focused; }
    [[nodiscard]] double zoom() const { return m_zoom; }

    /// Where the box that shows the item lies in the widget; null if none does.
    [[nodiscard]] QRectF areaOf(std::size_t item) const;
    [[nodiscard]] QRectF minimapArea() const;

signals:
    /// `adds` is for a click with Ctrl.
    void itemPicked(std::size_t item, bool adds);
    /// By a double click or Enter.
    void itemActivated(std::size_t item);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] QRectF viewport() const;
    [[nodiscard]] QRectF whole() const;
    [[nodiscard]] double zoomForAll() const;
    [[nodiscard]] QTransform toMinimap() const;
    [[nodiscard]] std::optional<std::size_t> itemAt(QPointF pixel) const;
    [[nodiscard]] std::optional<std::size_t> neighbour(QPointF direction) const;
    void centreOn(QPointF point);
    void zoomAround(QPointF pixel, double zoom);
    void paintMinimap(QPainter& painter);

    GraphScene m_scene;
    QString m_placeholder;
    std::optional<std::size_t> m_focused;
    QPointF m_centre; ///< In the layout's units.
    double m_zoom = 1;
    QPixmap m_minimap; ///< Null where it is due to be drawn again.
    QPointF m_pressed;
    QPointF m_centreWhenPressed;
    bool m_isDragging = false;
};

} // namespace quantscope
