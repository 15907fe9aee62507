#pragma once

#include "ui/document/document.h"

#include <QTreeView>

class QStandardItemModel;

namespace quantscope {

/// The document's runs, sortable by each figure. Runs are known by their numbers.
class RunsTable : public QTreeView {
    Q_OBJECT
public:
    enum Column { Number, Name, Verdict, Task, Sqnr, Size, Speed, Origin, Samples };

    explicit RunsTable(const Document& document, QWidget* parent = nullptr);

    /// Keeps the selection, and emits nothing. `current` is drawn in bold.
    void fill(int current);

    /// In ascending order.
    [[nodiscard]] std::vector<int> chosen() const;
    void choose(int number, bool adds);

signals:
    void choiceChanged();

private:
    const Document& m_document;
    QStandardItemModel* m_model;
};

} // namespace quantscope
