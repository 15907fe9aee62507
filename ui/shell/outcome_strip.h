#pragma once

#include "ui/document/live_results.h"

#include <QWidget>

class QLabel;
class QToolButton;

namespace quantscope {

/// "255 kB → 89.1 kB".
[[nodiscard]] QString sizeText(const Outcome& outcome);
[[nodiscard]] QString top1Text(const Top1& top1);

/// "Good", "Fair" or "Poor".
[[nodiscard]] QString gradeText(Grade grade);

/// Sentences with both times, their ratio and its spread.
[[nodiscard]] QString latencyText(const Latency& latency);

/// For the status bar: the verdict, size, speed and quality that an export would have now. After an
/// edit it shows what is predicted, until that has been measured.
class OutcomeStrip : public QWidget {
    Q_OBJECT
public:
    OutcomeStrip(Document& document, const LiveResults& results, QAction* fix,
                 QWidget* parent = nullptr);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();
    void showFigures();
    void showPrediction();
    void showRemark();
    void showCause();
    void showSpeed();
    void showVerdict();

    Document& m_document;
    const LiveResults& m_results;
    QLabel* m_verdict;
    QLabel* m_size;
    QLabel* m_speed;
    QLabel* m_task;
    QLabel* m_sqnr;
    QLabel* m_top1;
    QAction* m_fix;
    QWidget* m_fixButton;
    QToolButton* m_cause;
    QLabel* m_remark;
};

} // namespace quantscope
