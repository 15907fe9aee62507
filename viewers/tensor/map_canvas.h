#pragma once

#include "viewers/tensor/map_painter.h"

#include <QWidget>

namespace quantscope {

/// A tensor in float, quantized, and their difference, side by side under one zoom. The wheel or +
/// and - zoom, dragging or the arrows pan, and a double click or Home shows everything again.
///
/// It draws the patches that it is given, and stretches the last ones until the next arrives.
class MapCanvas : public QWidget {
    Q_OBJECT
public:
    explicit MapCanvas(QWidget* parent = nullptr);

    /// The zoom stays if the map is as large as the last. `peak` is where the colours end.
    void setScene(const TensorScene& scene, float peak);
    void setPatch(std::shared_ptr<const MapPatch> patch);
    void setWindow(const MapWindow& window);
    void setFaded(bool isFaded);
    void showAll();

    /// Its map is null until there is one.
    [[nodiscard]] const TensorScene& scene() const { return m_scene; }
    [[nodiscard]] float peak() const { return m_peak; }
    [[nodiscard]] const MapPatch* patch() const { return m_patches.back().patch.get(); }

    /// These two need a map.
    [[nodiscard]] MapGeometry geometryOfMap() const;
    /// The most points that a panel can show, each on a pixel of its own.
    [[nodiscard]] QSize resolution() const;

signals:
    /// The window, the resolution or the map has changed, so another patch is needed.
    void viewChanged();
    /// It is empty where the pointer is on no cell.
    void pointedAt(const QString& description);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] QFont smallFont() const;
    [[nodiscard]] std::optional<QPointF> cellUnder(QPointF pixel) const;
    void recolor();
    void zoom(double factor, QPointF cell);
    void pan(QPointF cells);

    TensorScene m_scene;
    float m_peak = 1;
    MapWindow m_window;
    /// The last one of the whole map, and over it the latest.
    std::array<PaintedPatch, 2> m_patches;
    QPointF m_lastPress;
    bool m_isFaded = false;
};

} // namespace quantscope
