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
class FixAction;
class GraphPage;
class LayerTable;
class OverviewPage;
class RunsPage;
class SizePane;
class SweepPage;
class TensorsPage;

/// The window once a model is open: the layers over their details, beside the pages.
class WorkPage : public QSplitter {
    Q_OBJECT
public:
    WorkPage(Document& document, LiveResults& results, QWidget* parent = nullptr);

    [[nodiscard]] LayerTable& table() const { return *m_table; }
    /// Its own and those of the results, with the work that the user waits for first.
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
    enum Page { Compare, Tensors, Graph, Overview, Sweep, Accuracy, Answers, Runs, Rules };

    void arrange();
    void connectPages();
    void showSummary();

    Document& m_document;
    LiveResults& m_results;
    QAction* m_pin;
    FixAction* m_fix;
    LayerTable* m_table;
    SizePane* m_size;
    ComparePage* m_compare;
    TensorsPage* m_tensors;
    GraphPage* m_graph;
    OverviewPage* m_overview;
    SweepPage* m_sweep;
    AccuracyPage* m_accuracy;
    AnswersPage* m_answers;
    RunsPage* m_runs;
    QSplitter* m_side;
    QTabBar* m_pages;
    QLabel* m_summary;
};

} // namespace quantscope
