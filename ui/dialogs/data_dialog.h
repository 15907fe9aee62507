#pragma once

#include "ui/document/document.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QSpinBox;

namespace quantscope {

class PathField;
class PictureOptions;
class StateOptions;

/// Asks for the calibration and evaluation data of the open model, and shows what the float model
/// makes of the first sample.
class DataDialog : public QDialog {
    Q_OBJECT
public:
    DataDialog(const Document& document, const DataSettings& start, QWidget* parent = nullptr);

    [[nodiscard]] DataSettings settings() const;

    [[nodiscard]] const JobLane& lane() const { return m_lane; }

private:
    void addButtons(const Path& folder);
    void arrange(QWidget* buttons);
    void preview();

    SharedWorkspace m_workspace;
    PathField* m_calibration;
    QSpinBox* m_samples;
    PathField* m_evaluation;
    PathField* m_labels;
    PictureOptions* m_pictures;
    StateOptions* m_state;
    PathField* m_tokenizer;
    QSpinBox* m_context;
    QComboBox* m_task;
    PathField* m_classes;
    QLabel* m_answer;
    JobLane m_lane;
};

} // namespace quantscope
