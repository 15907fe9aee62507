#pragma once

#include "ui/document/live_results.h"

#include <QWidget>

class QLabel;

namespace quantscope {

/// "255 kB → 89.1 kB".
[[nodiscard]] QString sizeText(const Outcome& outcome);
[[nodiscard]] QString top1Text(const Top1& top1);

/// "Good", "Fair" or "Poor".
[[nodiscard]] QString gradeText(Grade grade);

/// Sentences with both times, their ratio and its spread.
[[nodiscard]] QString latencyText(const Latency& latency);

/// For the status bar: the verdict, size, speed and quality that an export would have now.
class OutcomeStrip : public QWidget {
    Q_OBJECT
public:
    OutcomeStrip(const Document& document, const LiveResults& results, QWidget* parent = nullptr);

private:
    void refresh();
    void showSpeed();
    void showVerdict();

    const Document& m_document;
    const LiveResults& m_results;
    QLabel* m_verdict;
    QLabel* m_size;
    QLabel* m_speed;
    QLabel* m_task;
    QLabel* m_sqnr;
    QLabel* m_top1;
    QLabel* m_remark;
};

} // namespace quantscope
