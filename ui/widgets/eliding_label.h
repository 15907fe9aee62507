#pragma once

#include <QLabel>
#include <QStylePainter>

namespace quantscope {

/// A line of plain text that does not widen the window, and ends in an ellipsis where it is cut.
class ElidingLabel : public QLabel {
public:
    explicit ElidingLabel(const char* objectName)
    {
        setObjectName(objectName);
        setTextFormat(Qt::PlainText);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        QStylePainter(this).drawItemText(rect(), alignment().toInt(), palette(), isEnabled(),
                                         fontMetrics().elidedText(text(), Qt::ElideRight, width()),
                                         foregroundRole());
    }
};

} // namespace quantscope
