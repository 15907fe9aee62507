#pragma once

#include "ui/document/live_results.h"

#include <QTimer>
#include <QWidget>

class QGraphicsOpacityEffect;

namespace quantscope {

class CardEffect;
class CompareView;
class Legend;

/// The scheme cards, and under them the plots of the current layer.
class ComparePage : public QWidget {
    Q_OBJECT
public:
    ComparePage(Document& document, LiveResults& results, QAction* pin, QWidget* parent = nullptr);

    /// For the View menu.
    [[nodiscard]] const QList<QAction*>& viewActions() const { return m_actions; }

    [[nodiscard]] std::vector<JobLane*> lanes() const;
    void refresh();
    void resetZoom();

signals:
    void dataRequested();

private:
    [[nodiscard]] QLayout* makeControls(QAction* pin);
    void showResults();
    void followDrag(bool isFinished = false);

    Document& m_document;
    const LiveResults& m_results;
    std::vector<CardEffect*> m_effects;
    Legend* m_legend;
    CompareView* m_view;
    QList<QAction*> m_actions;
    std::function<void()>
        m_drag; ///< The latest move of a clip line, which waits for the figures of the last.
    QGraphicsOpacityEffect* m_fade;
    QTimer m_fadeDelay; ///< Outdated plots fade only if the new ones are slow to come.
};

} // namespace quantscope
