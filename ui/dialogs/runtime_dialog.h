#pragma once

#include "ui/document/document.h"

#include <QDialog>

class QComboBox;
class QLabel;

namespace quantscope {

class PathField;

/// Asks which ONNX Runtime and provider the window uses. A choice takes effect, and is kept for the
/// next start, once it has been checked.
class RuntimeDialog : public QDialog {
    Q_OBJECT
public:
    RuntimeDialog(Document& document, QWidget* parent);

private:
    void checkAndKeep();

    Document& m_document;
    QLabel* m_inUse;
    PathField* m_library;
    QComboBox* m_provider;
    QLabel* m_result;
    JobLane m_lane;
};

} // namespace quantscope
