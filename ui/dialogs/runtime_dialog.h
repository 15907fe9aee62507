#pragma once

#include "ui/document/document.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QPlainTextEdit;

namespace quantscope {

class PathField;

/// Asks which ONNX Runtime and provider the window uses. A choice takes effect, and is kept for the
/// next start, once it has been checked.
class RuntimeDialog : public QDialog {
    Q_OBJECT
public:
    RuntimeDialog(Document& document, QWidget* parent);

private:
    [[nodiscard]] Provider provider() const;
    void setUpPlugin();
    void checkAndKeep();

    Document& m_document;
    QLabel* m_inUse;
    PathField* m_library;
    QComboBox* m_provider;
    PathField* m_plugin;
    QPlainTextEdit* m_options;
    QLabel* m_result;
    JobLane m_lane;
};

} // namespace quantscope
