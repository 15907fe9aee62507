#include "viewers/kit/plot_frame.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/legend.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace quantscope {

PlotFrame::PlotFrame(const QString& title, QWidget* parent)
    : QFrame(parent)
    , m_title(new QLabel(title))
    , m_legend(new Legend)
    , m_header(new QHBoxLayout)
    , m_row(new QHBoxLayout)
{
    QFont bold = m_title->font();
    bold.setWeight(QFont::DemiBold);
    m_title->setFont(bold);
    m_title->setTextFormat(Qt::PlainText);
    m_header->setContentsMargins(8, 0, 4, 0);
    m_header->setSpacing(12);
    m_header->addWidget(m_title);
    m_header->addWidget(m_legend, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(3, 6, 3, 3);
    layout->setSpacing(2);
    layout->addLayout(m_header);
    layout->addLayout(m_row, 1);
}

void PlotFrame::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(inkColor(palette(), 0.14));
    painter.setBrush(inkColor(palette(), 0));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
}

} // namespace quantscope
