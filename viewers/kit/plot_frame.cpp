#include "viewers/kit/plot_frame.h"

#include "viewers/kit/colors.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/legend.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QShortcut>
#include <QTimer>
#include <QToolButton>

namespace quantscope {
namespace {

constexpr const char* stageProperty = "isPlotStage";

} // namespace

PlotFrame::PlotFrame(const QString& title, QWidget* parent)
    : QFrame(parent)
    , m_title(new QLabel(title))
    , m_legend(new Legend)
    , m_header(new QHBoxLayout)
    , m_row(new QHBoxLayout)
    , m_fill(new QToolButton)
{
    QFont bold = m_title->font();
    bold.setWeight(QFont::DemiBold);
    m_title->setFont(bold);
    m_title->setTextFormat(Qt::PlainText);
    m_header->setContentsMargins(8, 0, 4, 0);
    m_header->setSpacing(12);
    m_header->addWidget(m_title);
    m_header->addWidget(m_legend, 1);
    m_fill->setObjectName("fill");
    m_fill->setIcon(themedIcon("fill"));
    m_fill->setAutoRaise(true);
    m_fill->setCheckable(true);
    m_fill->setAccessibleName(tr("Fill the page"));
    m_fill->setToolTip(tr("Fill the page with this plot, or go back (Ctrl+M)"));
    connect(m_fill, &QToolButton::clicked, this, &PlotFrame::setFilling);
    auto* top = new QHBoxLayout;
    top->setSpacing(0);
    top->addLayout(m_header, 1);
    top->addWidget(m_fill);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(3, 4, 3, 2);
    layout->setSpacing(0);
    layout->addLayout(top);
    layout->addLayout(m_row, 1);
}

void PlotFrame::makeStage(QWidget& widget, bool isStage)
{
    widget.setProperty(stageProperty, isStage);
}

QWidget* PlotFrame::stage() const
{
    QWidget* around = parentWidget();
    while (around != nullptr && !around->property(stageProperty).isValid())
        around = around->parentWidget();
    return around != nullptr && around->property(stageProperty).toBool() ? around : nullptr;
}

void PlotFrame::setFilling(bool fills)
{
    QWidget* focused = isAncestorOf(window()->focusWidget()) ? window()->focusWidget() : nullptr;
    if (QWidget* around = stage(); fills && !isFilling() && around != nullptr)
        moveOnto(*around);
    else if (!fills && isFilling() && m_standIn != nullptr)
        moveBack();
    m_fill->setChecked(isFilling());
    if (focused != nullptr)
        focused->setFocus();
}

void PlotFrame::moveOnto(QWidget& stage)
{
    m_standIn = new QWidget;
    delete parentWidget()->layout()->replaceWidget(this, m_standIn);
    m_cover = new QWidget(&stage);
    m_cover->setAutoFillBackground(true);
    auto* layout = new QVBoxLayout(m_cover);
    layout->setContentsMargins({});
    layout->addWidget(this);
    m_cover->resize(stage.size());
    m_cover->show();
    stage.installEventFilter(this);
    m_standIn->installEventFilter(this);
    // The frame belongs to whatever it was taken from, and goes with that.
    connect(m_standIn, &QObject::destroyed, m_cover, &QObject::deleteLater);
    connect(new QShortcut(Qt::Key_Escape, m_cover), &QShortcut::activated, this,
            [this] { setFilling(false); });
}

void PlotFrame::moveBack()
{
    m_cover->parentWidget()->removeEventFilter(this);
    m_standIn->removeEventFilter(this);
    delete m_standIn->parentWidget()->layout()->replaceWidget(m_standIn, this);
    show();
    m_cover->hide();
    m_cover = nullptr;
    delete m_standIn;
}

bool PlotFrame::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Resize && isFilling() && watched == m_cover->parent())
        m_cover->resize(m_cover->parentWidget()->size());
    // Its place may be hidden because that is being destroyed.
    if (event->type() == QEvent::Hide && watched == m_standIn && !event->spontaneous())
        QTimer::singleShot(0, this, [this] { setFilling(false); });
    return QFrame::eventFilter(watched, event);
}

void PlotFrame::showEvent(QShowEvent* event)
{
    QFrame::showEvent(event);
    m_fill->setVisible(stage() != nullptr && !window()->testAttribute(Qt::WA_DontShowOnScreen));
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
