#include "viewers/answers/picture_panel.h"

#include "viewers/kit/picture_image.h"
#include "viewers/kit/words.h"

#include <QPainter>

namespace quantscope {

PicturePanel::PicturePanel(const Picture& picture, bool fills, QWidget* parent)
    : QWidget(parent)
    , m_image(toImage(picture))
    , m_fills(fills)
{
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setMinimumSize(80, 80);
}

void PicturePanel::setBoxes(std::vector<MarkedBox> boxes, const QString& change)
{
    m_boxes = std::move(boxes);
    m_change = change;
    std::ranges::stable_partition(m_boxes, std::not_fn(&MarkedBox::isChanged));
    update();
}

void PicturePanel::paintEvent(QPaintEvent* /*event*/)
{
    const QRectF room = QRectF(rect()).adjusted(6, 0, -6, -6);
    QRectF area({},
                m_fills ? room.size()
                        : QSizeF(m_image.size()).scaled(room.size(), Qt::KeepAspectRatio));
    area.moveCenter(room.center());
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform, !m_fills && m_image.width() > 96);
    painter.drawImage(area, m_image);

    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.85);
    painter.setFont(small);
    // In a crowd, only the boxes that have changed are named.
    const bool namesAll = m_boxes.size() <= 6;
    for (const MarkedBox& box : m_boxes) {
        const auto at = [&](std::size_t x) {
            return area.topLeft()
                + QPointF(box.corners.at(x) * area.width(), box.corners.at(x + 1) * area.height());
        };
        const QColor color(box.isChanged ? 0xff8a00 : 0x35c6ff);
        const QRectF frame = QRectF(at(0), at(2)).intersected(area);
        painter.setPen(QPen(color, box.isChanged ? 3 : 1.5));
        painter.drawRect(frame);
        if (!box.isChanged && !namesAll)
            continue;
        const QString text = QString("%1%2 %3").arg(box.isChanged ? m_change + ": " : "",
                                                    toQString(box.name), percentText(box.score));
        QRectF tag({}, painter.fontMetrics().size(0, text) + QSize(6, 0));
        tag.moveBottomLeft(
            {std::min(frame.left(), width() - tag.width()), std::max(frame.top(), tag.height())});
        if (box.isChanged) // It often lies on a box that is kept, whose tag is above.
            tag.moveBottom(frame.bottom());
        painter.fillRect(tag, color);
        painter.setPen(Qt::black);
        painter.drawText(tag, Qt::AlignCenter, text);
    }
}

} // namespace quantscope
