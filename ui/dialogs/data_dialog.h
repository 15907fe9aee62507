#pragma once

#include "ui/document/document.h"

#include <QDialog>

class QSpinBox;

namespace quantscope {

class PathField;
class PictureOptions;
class StateOptions;

/// Asks for the calibration and evaluation data of the open model.
class DataDialog : public QDialog {
    Q_OBJECT
public:
    DataDialog(const Document& document, const DataSettings& start, QWidget* parent = nullptr);

    [[nodiscard]] DataSettings settings() const;

private:
    PathField* m_calibration;
    QSpinBox* m_samples;
    PathField* m_evaluation;
    PathField* m_labels;
    PictureOptions* m_pictures;
    StateOptions* m_state;
};

} // namespace quantscope
