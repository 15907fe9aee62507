#include "ui/shell/progress_strip.h"

#include "ui/widgets/labels.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QPushButton>

#include <algorithm>

namespace quantscope {

ProgressStrip::ProgressStrip(std::vector<JobLane*> lanes, QWidget* parent)
    : QWidget(parent)
    , m_lanes(std::move(lanes))
    , m_stage(quiet(plainLabel()))
    , m_bar(new QProgressBar)
{
    m_bar->setTextVisible(false);
    m_bar->setFixedSize(140, 8);
    auto* cancel = new QPushButton(tr("Cancel"));
    cancel->setObjectName("cancel");
    cancel->setAutoDefault(false);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addStretch();
    layout->addWidget(m_stage);
    layout->addWidget(m_bar);
    layout->addWidget(cancel);

    QSizePolicy policy = sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    setSizePolicy(policy);
    hide();
    m_delay.setSingleShot(true);
    m_delay.setInterval(250);
    connect(&m_delay, &QTimer::timeout, this, &QWidget::show);
    for (JobLane* lane : m_lanes) {
        connect(lane, &JobLane::changed, this, &ProgressStrip::refresh);
        connect(cancel, &QPushButton::clicked, lane, &JobLane::cancel);
    }
}

void ProgressStrip::refresh()
{
    const auto busy = std::ranges::find_if(m_lanes, &JobLane::isBusy);
    if (busy == m_lanes.end()) {
        m_delay.stop();
        m_stage->clear();
        hide();
        layout()->activate(); // A hidden widget would keep the room of its last text.
        return;
    }
    const Progress& progress = (*busy)->progress();
    QString text = toQString(progress.stage);
    if (progress.secondsLeft)
        text = tr("%1, about %2 left").arg(text, toQString(formatDuration(*progress.secondsLeft)));
    else if (progress.total > 0)
        text = QString("%1 %L2/%L3").arg(text).arg(progress.done).arg(progress.total);
    // The name of a recipe can be longer than the room for it.
    m_stage->setText(
        fontMetrics().elidedText(text, Qt::ElideMiddle, 56 * fontMetrics().averageCharWidth()));
    // A stage counts only its own work, where the time left is of the whole job.
    const double spent = (*busy)->secondsSpent();
    const double share = progress.secondsLeft
        ? spent / std::max(spent + *progress.secondsLeft, 1e-3)
        : static_cast<double>(progress.done)
            / static_cast<double>(std::max<std::size_t>(progress.total, 1));
    m_bar->setRange(0, progress.total == 0 && !progress.secondsLeft ? 0 : 1000);
    m_bar->setValue(static_cast<int>(1000 * share));
    if (isHidden() && !m_delay.isActive())
        m_delay.start();
}

} // namespace quantscope
