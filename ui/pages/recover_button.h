#pragma once

#include "ui/document/document.h"

#include <QPushButton>

namespace quantscope {

/// Opens a menu of the recipe's steps of accuracy recovery, and says how many are on.
class RecoverButton : public QPushButton {
    Q_OBJECT
public:
    explicit RecoverButton(Document& document, QWidget* parent = nullptr);

private:
    struct Entry {
        RecoveryStep step;
        QAction* action;
        QString meaning;
    };

    void addStep(RecoveryStep step, const QString& text, const QString& meaning);
    void follow();

    Document& m_document;
    std::vector<Entry> m_steps;
};

} // namespace quantscope
