#pragma once

#include "ui/document/job_lane.h"

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace quantscope {

/// The stage, progress bar and Cancel button of the first of some lanes that is busy. Work that is
/// soon over does not make it appear.
class ProgressStrip : public QWidget {
    Q_OBJECT
public:
    explicit ProgressStrip(std::vector<JobLane*> lanes, QWidget* parent = nullptr);

private:
    void refresh();

    std::vector<JobLane*> m_lanes;
    QLabel* m_stage;
    QProgressBar* m_bar;
    QTimer m_delay;
};

} // namespace quantscope
