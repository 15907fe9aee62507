#pragma once

#include "ui/document/document.h"

#include <QWidget>

class QTreeView;

namespace quantscope {

/// The recipe's expert choices over its rules, to edit, add, remove and put in order.
class RulesPage : public QWidget {
    Q_OBJECT
public:
    explicit RulesPage(Document& document, QWidget* parent = nullptr);

private:
    void addRule();
    void removeRules();
    void moveRule(int by);

    Document& m_document;
    QTreeView* m_view;
};

} // namespace quantscope
