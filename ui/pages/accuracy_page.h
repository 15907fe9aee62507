#pragma once

#include "engine/diagnose/diagnosis.h"
#include "ui/dialogs/tune_dialog.h"
#include "ui/document/live_results.h"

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

    [[nodiscard]] bool isBusy() const { return m_redraw.isActive(); }
    [[nodiscard]] QList<QAction*> searchActions() const { return {m_auto, m_tune}; }

    [[nodiscard]] JobLane& lane() { return m_diagnosis.lane(); }

    /// Starts again, unless a diagnosis of the present recipe is complete or under way.
    void refresh() { m_diagnosis.refresh(); }
    void resetZoom();

signals:
    void dataRequested();
    void layerOpened();
    void runsRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void arrange();
    void showResult();
    void openSearch(TuneDialog::Purpose purpose);
    void redrawSoon();
    void draw();
    void drawPlots();
    [[nodiscard]] QString status() const;
    [[nodiscard]] bool canEvaluate() const;

    /// As far as it has come; null if there is none for the present recipe.
    [[nodiscard]] const Diagnosis* current() const;

    Document& m_document;
    QAction* m_auto;
    QAction* m_tune;
    AppliedSearch m_lastSearch;
    QLabel* m_verdict;
    QPushButton* m_again;
    std::array<PlotView*, 2> m_plots;
    RankingTable* m_ranking;
    FindingsPane* m_findings;
    ProofPane* m_proof;
    bool m_showsProof = false;
    QTimer m_redraw;
    Derived<RecipeKey, Diagnosis> m_diagnosis;
};

} // namespace quantscope
