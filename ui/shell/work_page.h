#pragma once

#include "ui/document/live_results.h"

#include <QSplitter>

class QLabel;
class QSettings;
class QTabBar;

namespace quantscope {

class AccuracyPage;
class AnswersPage;
class ComparePage;
class GraphPage;
class LayerTable;
class OverviewPage;
class RunsPage;
class SweepPage;

/// The window once a model is open: the layers over their details and rules, beside the plots.
class WorkPage : public QSplitter {
    Q_OBJECT
public:
    WorkPage(Document& document, LiveResults& results, QWidget* parent = nullptr);

    [[nodiscard]] LayerTable& table() const { return *m_table; }
    [[nodiscard]] std::vector<JobLane*> lanes() const;
    [[nodiscard]] bool isBusy() const;
    void addViewActions(QMenu& menu);
    void addAnalyzeActions(QMenu& menu);

    void saveLayout(QSettings& settings) const;
    void restoreLayout(const QSettings& settings);

signals:
    void dataRequested();
    void exportRequested(const quantscope::RecipeRun& run);

private:
    enum Page { Compare, Graph, Overview, Sweep, Accuracy, Answers, Runs };

    void showSummary();

    Document& m_document;
    LiveResults& m_results;
    LayerTable* m_table;
    ComparePage* m_compare;
    GraphPage* m_graph;
    OverviewPage* m_overview;
    SweepPage* m_sweep;
    AccuracyPage* m_accuracy;
    AnswersPage* m_answers;
    RunsPage* m_runs;
    QSplitter* m_side;
    QTabBar* m_pages;
    QTabBar* m_panes;
    QLabel* m_summary;
};

} // namespace quantscope
