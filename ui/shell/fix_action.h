#pragma once

#include "ui/document/live_results.h"

#include <QAction>

namespace quantscope {

/// Replaces a recipe whose measured quality is not good by one that is predicted to be.
class FixAction : public QAction {
    Q_OBJECT
public:
    FixAction(Document& document, const LiveResults& results, QObject* parent);

    [[nodiscard]] JobLane& lane() { return m_lane; }

signals:
    /// Prediction alone knows no better recipe.
    void searchNeeded();

private:
    void follow();
    void start();

    Document& m_document;
    const LiveResults& m_results;
    JobLane m_lane;
};

} // namespace quantscope
