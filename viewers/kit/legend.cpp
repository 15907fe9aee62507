#include "viewers/kit/legend.h"

#include "viewers/kit/colors.h"

#include <QPainter>

namespace quantscope {
namespace {

constexpr int legendChip = 9;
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
    setAccessibleName(texts(false).join(", "));
    update();
}

QStringList Legend::texts(bool brief) const
{
    QStringList all;
    for (const Entry& entry : m_entries) {
        const bool withUnit = !entry.unit.isEmpty() && (!brief || &entry == &m_entries.back());
        all << (withUnit ? entry.text + ' ' + entry.unit : entry.text);
    }
    return all;
}

int Legend::widthOf(const QStringList& texts) const
{
    int total = -afterText;
    for (const QString& text : texts)
        total += legendChip + afterChip + fontMetrics().horizontalAdvance(text) + 1 + afterText;
    return total;
}

QSize Legend::sizeHint() const
{
    return {widthOf(texts(false)), fontMetrics().height() + 4};
}

void Legend::paintEvent(QPaintEvent* /*event*/)
{
    const QStringList shown = texts(sizeHint().width() > width());
    // Last of all the chips go, and the text takes their colour.
    const bool withChips = widthOf(shown) <= width();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    int left = 0;
    for (qsizetype i = 0; i < shown.size(); ++i) {
        const int slot = m_entries[i].slot;
        if (withChips) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(withAlpha(slotColor(slot, palette()), slot == floatSlot ? 110 : 255));
            painter.drawRoundedRect(
                QRectF(left, (height() - legendChip) / 2.0, legendChip, legendChip), 2, 2);
            left += legendChip + afterChip;
        }
        const QRect room(left, 0, std::max(width() - left, 0), height());
        painter.setPen(withChips ? inkColor(palette(), 0.85) : slotColor(slot, palette()));
        painter.drawText(room, Qt::AlignVCenter,
                         fontMetrics().elidedText(shown[i], Qt::ElideRight, room.width()));
        left += fontMetrics().horizontalAdvance(shown[i]) + (withChips ? afterText : legendChip);
    }
}

} // namespace quantscope
