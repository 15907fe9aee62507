#pragma once

#include "engine/metrics/sample_answer.h"

#include <QImage>
#include <QWidget>

namespace quantscope {

/// A picture at the largest size that fits, with boxes over it.
class PicturePanel : public QWidget {
    Q_OBJECT
public:
    /// A heat map `fills` the panel, whatever its shape.
    explicit PicturePanel(const Picture& picture, bool fills = false, QWidget* parent = nullptr);

    /// `change` is the word for those that have changed, such as "lost".
    void setBoxes(std::vector<MarkedBox> boxes, const QString& change);
    [[nodiscard]] const std::vector<MarkedBox>& boxes() const { return m_boxes; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QImage m_image;
    bool m_fills;
    std::vector<MarkedBox> m_boxes;
    QString m_change;
};

} // namespace quantscope
