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

/// The last recipe that a search has applied, and the one that the search started from.
struct AppliedSearch {
    Recipe start;
    Recipe applied;
};

/// Searches for a recipe that meets a goal, lists those that it tries, and applies any of them.
/// They all become runs of the document.
class TuneDialog : public QDialog {
    Q_OBJECT
public:
    /// `Auto` starts at once and applies its answer. Like `--auto`, it pins the rules and whatever
    /// else the recipe has chosen.
    enum class Purpose { Tune, Auto };

    /// `last` must outlive the dialog.
    TuneDialog(Document& document, Purpose purpose, AppliedSearch& last, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_lane; }
    void done(int result) override;

signals:
    void runsRequested();

private:
    void arrange();
    void offerValues();
    [[nodiscard]] std::optional<Figure> goalFigure() const;
    void search();
    void finish(const Tuning& tuning);
    void showTuning();
    void recordRuns();
    void applyPoint(std::size_t point);
    [[nodiscard]] QString outcome() const;

    Document& m_document;
    Purpose m_purpose;
    AppliedSearch& m_last;
    Recipe m_base; ///< As the user has made it: the rules of an applied point pin nothing.
    QComboBox* m_preference;
    QComboBox* m_kind;
    QDoubleSpinBox* m_value;
    QCheckBox* m_keepRules;
    QPushButton* m_search;
    QPushButton* m_apply;
    QTreeWidget* m_table;
    QLabel* m_outcome;
    SearchRequest m_request;
    Tuning m_tuning;
    JobLane m_lane;
};

} // namespace quantscope
