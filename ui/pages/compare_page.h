#pragma once

#include "ui/document/live_results.h"

#include <QTimer>
#include <QWidget>

class QGraphicsOpacityEffect;

namespace quantscope {

class CompareView;
class Legend;

/// The scheme cards, and under them the plots of the current layer.
class ComparePage : public QWidget {
    Q_OBJECT
public:
    ComparePage(Document& document, LiveResults& results, QWidget* parent = nullptr);

    /// For the View menu.
    [[nodiscard]] const QList<QAction*>& viewActions() const { return m_actions; }

    void resetZoom();

signals:
    void dataRequested();

private:
    [[nodiscard]] QLayout* makeControls();
    void showResults();
    void followDrag();

    Document& m_document;
    const LiveResults& m_results;
    Legend* m_legend;
    CompareView* m_view;
    QList<QAction*> m_actions;
    std::function<void()>
        m_drag; ///< The latest move of a clip line, which waits for the plots of the last.
    QGraphicsOpacityEffect* m_fade;
    QTimer m_fadeDelay; ///< Outdated plots fade only if the new ones are slow to come.
};

} // namespace quantscope
