#pragma once

#include "engine/diagnose/diagnosis.h"
#include "ui/document.h"

#include <QTimer>
#include <QWidget>

class QLabel;
class QPushButton;

namespace quantscope {

class FindingsPane;
class PlotView;
class ProofPane;
class RankingTable;

/// The diagnosis of the recipe, which starts when the page is shown and grows as results come.
class AccuracyPage : public QWidget {
    Q_OBJECT
public:
    explicit AccuracyPage(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_lane; }
    [[nodiscard]] bool isBusy() const { return m_redraw.isActive(); }
    [[nodiscard]] QAction* tuneAction() const { return m_tune; }

    /// Starts, unless a diagnosis of the present recipe is complete or under way.
    void refresh();
    void resetZoom();

signals:
    void dataRequested();
    void layerOpened();

protected:
    void showEvent(QShowEvent* event) override;

private:
    enum class State { Outdated, Running, Stopped, Complete };

    void arrange();
    void outdate();
    void adopt(const Diagnosis& diagnosis);
    void openTuning();
    void redrawSoon();
    void draw();
    void drawPlots();
    [[nodiscard]] QString status() const;

    Document& m_document;
    QAction* m_tune;
    QLabel* m_verdict;
    QPushButton* m_again;
    std::array<PlotView*, 2> m_plots;
    RankingTable* m_ranking;
    FindingsPane* m_findings;
    ProofPane* m_proof;
    std::optional<Diagnosis> m_diagnosis;
    State m_state = State::Outdated;
    QString m_problem;
    QTimer m_redraw;
    JobLane m_lane;
};

} // namespace quantscope
