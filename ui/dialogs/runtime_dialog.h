#pragma once

#include "ui/document/job_lane.h"

#include <QDialog>

class QComboBox;
class QLabel;

namespace quantscope {

class PathField;

/// Asks which ONNX Runtime and provider the window uses from its next start. It keeps a choice only
/// once that has been checked.
class RuntimeDialog : public QDialog {
    Q_OBJECT
public:
    explicit RuntimeDialog(QWidget* parent = nullptr);

private:
    void checkAndKeep();

    PathField* m_library;
    QComboBox* m_provider;
    QLabel* m_result;
    JobLane m_lane;
};

} // namespace quantscope
