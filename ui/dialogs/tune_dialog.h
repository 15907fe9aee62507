#pragma once

#include "engine/tune/tuning.h"
#include "ui/document/document.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QTreeWidget;

namespace quantscope {

class PlotView;

/// Searches for a recipe that meets a goal, plots size against accuracy, and applies any point.
class TuneDialog : public QDialog {
    Q_OBJECT
public:
    explicit TuneDialog(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_lane; }
    void done(int result) override;

private:
    void arrange();
    void offerValues();
    void search();
    void showTuning();
    void applyPoint(std::size_t point);
    [[nodiscard]] QString outcome() const;

    Document& m_document;
    Recipe m_base; ///< As the dialog found it: the rules of an applied point pin nothing.
    QComboBox* m_kind;
    QDoubleSpinBox* m_value;
    QCheckBox* m_keepRules;
    QPushButton* m_search;
    QPushButton* m_apply;
    PlotView* m_plot;
    QTreeWidget* m_table;
    QLabel* m_outcome;
    Goal m_goal;
    Tuning m_tuning;
    JobLane m_lane;
};

} // namespace quantscope
