#pragma once

#include "engine/metrics/sample_answer.h"
#include "ui/document/live_results.h"

#include <QStackedWidget>

class QBoxLayout;
class QComboBox;
class QLabel;
class QTreeWidget;

namespace quantscope {

class PlotView;

/// The float model's answers beside the export's, for the worst samples and for typical ones. It
/// runs the models only while it is on show.
class AnswersPage : public QStackedWidget {
    Q_OBJECT
public:
    explicit AnswersPage(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_answers.lane(); }
    void refresh() { m_answers.refresh(); }

signals:
    void dataRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void follow();
    void showResult();
    void showSample();
    [[nodiscard]] QString absence() const;

    Document& m_document;
    PlotView* m_empty; ///< It only says why there are no answers.
    QTreeWidget* m_list;
    QLabel* m_title;
    QComboBox* m_outputs;
    QBoxLayout* m_column;
    QWidget* m_view = nullptr;
    std::vector<SampleAnswer> m_shown;
    Derived<RecipeKey, std::vector<SampleAnswer>> m_answers;
};

} // namespace quantscope
