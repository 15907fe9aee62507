#pragma once

#include "engine/workspace/runs.h"

#include <QWidget>

class QLabel;

namespace quantscope {

/// An export's verdict in large type beside its quality, speed and size, over the reason.
class VerdictBanner : public QWidget {
    Q_OBJECT
public:
    explicit VerdictBanner(QWidget* parent = nullptr);

    /// `run` has the figures that are known. Without a verdict, only they are shown.
    void setFigures(const std::optional<Verdict>& verdict, const RecipeRun& run,
                    std::uint64_t floatBytes);

private:
    QLabel* m_grade;
    QLabel* m_quality;
    QLabel* m_speed;
    QLabel* m_size;
    QLabel* m_reason;
};

} // namespace quantscope
