#pragma once

#include "engine/allocate/size_curve.h"

#include <QAbstractSlider>

namespace quantscope {

/// The curve of predicted quality against size, with a handle on it. Its value is a point's place.
class SizeSlider : public QAbstractSlider {
    Q_OBJECT
public:
    explicit SizeSlider(QWidget* parent = nullptr);

    /// Without points it shows `absence`.
    void setPoints(std::vector<SizeCurve::Point> points, const QString& absence = {});

    /// Marks the present recipe, which need not lie on the curve, and moves the handle to its size.
    void setPresent(const SizeCurve::Point& present);

    [[nodiscard]] QPointF pixelOf(const SizeCurve::Point& point) const;
    [[nodiscard]] QSize sizeHint() const override;

signals:
    /// By letting go of the handle, or by a key.
    void chosen(int point);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    [[nodiscard]] QRectF plotArea() const;
    [[nodiscard]] int pointNear(double x) const;

    std::vector<SizeCurve::Point> m_points;
    std::optional<SizeCurve::Point> m_present;
    QString m_absence;
};

} // namespace quantscope
