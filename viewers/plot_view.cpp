#include "viewers/plot_view.h"

#include "viewers/plot_canvas.h"

namespace quantscope {

PlotView::PlotView(QWidget* parent)
    : QStackedWidget(parent)
    , m_canvas(new PlotCanvas(this))
    , m_placeholder(new QLabel)
    , m_chooseData(new QPushButton(tr("Choose Data…")))
{
    m_placeholder->setTextFormat(Qt::PlainText);
    m_placeholder->setAlignment(Qt::AlignCenter);
    m_placeholder->setWordWrap(true);
    m_placeholder->setForegroundRole(QPalette::PlaceholderText);
    auto* empty = new QWidget;
    auto* layout = new QVBoxLayout(empty);
    layout->addStretch();
    layout->addWidget(m_placeholder);
    layout->addWidget(m_chooseData, 0, Qt::AlignHCenter);
    layout->addStretch();
    addWidget(m_canvas);
    addWidget(empty);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setMinimumSize(150, 110);

    m_canvas->setObjectName("canvas");
    m_canvas->installEventFilter(this);
    connect(m_chooseData, &QPushButton::clicked, this, &PlotView::dataRequested);
    connect(m_canvas->xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this,
            &PlotView::zoomed);
    connect(m_canvas, &QCustomPlot::mouseDoubleClick, m_canvas, &PlotCanvas::showAll);
    connect(m_canvas, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
        const bool inside = m_canvas->axisRect()->rect().contains(event->position().toPoint());
        emit cursorMoved(inside
                             ? std::optional(m_canvas->xAxis->pixelToCoord(event->position().x()))
                             : std::nullopt);
    });
}

void PlotView::setPlot(PlotData plot)
{
    m_plot = std::move(plot);
    m_placeholder->setText(m_plot.placeholder);
    m_chooseData->setVisible(m_plot.offersData);
    setCurrentIndex(m_plot.placeholder.isEmpty() ? 0 : 1);
    setAccessibleName(m_plot.placeholder.isEmpty()
                          ? tr("Plot of %1 against %2").arg(m_plot.yLabel, m_plot.xLabel)
                          : m_plot.placeholder);
    m_canvas->show(m_plot);
}

void PlotView::setZoom(const Zoom& zoom)
{
    const QSignalBlocker silence(this);
    if (zoom)
        m_canvas->xAxis->setRange(zoom->first, zoom->second);
    else if (m_canvas->isZoomed())
        m_canvas->showAll();
}

void PlotView::setCursorPosition(std::optional<double> x)
{
    m_canvas->setCursorPosition(x);
}

PlotView::Zoom PlotView::zoom() const
{
    const QCPRange range = m_canvas->xAxis->range();
    return m_canvas->isZoomed() ? Zoom({range.lower, range.upper}) : std::nullopt;
}

const std::vector<PlotSeries>& PlotView::drawn() const
{
    return m_canvas->drawn();
}

QStringList PlotView::readout() const
{
    return m_canvas->readout();
}

void PlotView::flush()
{
    m_canvas->replot();
}

bool PlotView::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Leave)
        emit cursorMoved(std::nullopt);
    return QStackedWidget::eventFilter(watched, event);
}

} // namespace quantscope
