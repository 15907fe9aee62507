#include "viewers/legend.h"

#include "viewers/colors.h"

#include <QPainter>

namespace quantscope {
namespace {

constexpr int chip = 9;
constexpr int afterChip = 5;
constexpr int afterText = 12;

} // namespace

Legend::Legend(QWidget* parent)
    : QWidget(parent)
{
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void Legend::setEntries(std::vector<Entry> entries)
{
    m_entries = std::move(entries);
    QStringList texts;
    for (const Entry& entry : m_entries)
        texts << entry.text;
    setAccessibleName(texts.join(", "));
    update();
}

int Legend::widthOf(const Entry& entry) const
{
    return chip + afterChip + fontMetrics().horizontalAdvance(entry.text) + afterText;
}

QSize Legend::sizeHint() const
{
    int total = 0;
    for (const Entry& entry : m_entries)
        total += widthOf(entry);
    return {total, fontMetrics().height() + 4};
}

void Legend::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const double squeeze =
        std::min(1.0, (width() + afterText) / std::max<double>(sizeHint().width(), 1));
    double left = 0;
    for (const Entry& entry : m_entries) {
        const double room = widthOf(entry) * squeeze;
        painter.setPen(Qt::NoPen);
        painter.setBrush(withAlpha(slotColor(entry.slot, palette()),
                                   entry.slot == floatSlot || !isEnabled() ? 110 : 255));
        painter.drawRoundedRect(QRectF(left, (height() - chip) / 2.0, chip, chip), 2, 2);
        const QRectF text(left + chip + afterChip, 0, room - chip - afterChip - 2, height());
        painter.setPen(inkColor(palette(), isEnabled() ? 0.85 : 0.4));
        painter.drawText(
            text, Qt::AlignVCenter,
            fontMetrics().elidedText(entry.text, Qt::ElideRight, static_cast<int>(text.width())));
        left += room;
    }
}

} // namespace quantscope
