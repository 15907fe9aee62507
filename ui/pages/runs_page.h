#pragma once

#include "ui/document/live_results.h"

#include <QTimer>
#include <QWidget>

class QComboBox;
class QTreeWidget;

namespace quantscope {

class PlotFrame;
class PlotView;
class RunsTable;

/// Every recipe that has been measured, as a table and as a trade-off. The selected ones are set
/// side by side.
class RunsPage : public QWidget {
    Q_OBJECT
public:
    static constexpr std::size_t mostCompared = 4;

    explicit RunsPage(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_byLayer.lane(); }
    [[nodiscard]] bool isBusy() const { return m_redraw.isActive(); }
    void refresh() { m_byLayer.refresh(); }
    void resetZoom();

signals:
    void exportRequested(const quantscope::RecipeRun& run);
    void dataRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void arrange();
    void addActions();
    void redrawSoon();
    void draw();
    void offerAxes();
    void drawTradeOff();
    void showChoice();
    void showDifferences(const std::vector<RecipeRun>& runs);
    void restore(const RecipeRun& run);
    [[nodiscard]] int currentNumber() const;
    [[nodiscard]] bool isOnPresentData(const RecipeRun& run) const;

    /// The first few that are selected; with none, the one of the present recipe.
    [[nodiscard]] std::vector<RecipeRun> compared() const;

    Document& m_document;
    RunsTable* m_table;
    QComboBox* m_xAxis;
    QComboBox* m_yAxis;
    PlotView* m_tradeOff;
    PlotFrame* m_errorFrame;
    PlotView* m_errors;
    QTreeWidget* m_differences;
    std::vector<int> m_plotted; ///< The run of each point.
    bool m_isAxisChosen = false;
    QTimer m_redraw;
    Derived<RecipeKey, RecipeRun> m_byLayer; ///< Each result has only the SQNR by layer.
};

} // namespace quantscope
