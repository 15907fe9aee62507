#pragma once

#include "ui/document/live_results.h"

#include <QWidget>

class QLineEdit;
class QSortFilterProxyModel;
class QTreeView;

namespace quantscope {

/// The sortable list of layers, under its filter. It sets the document's current layer and
/// selection.
class LayerTable : public QWidget {
    Q_OBJECT
public:
    LayerTable(Document& document, const LiveResults& results, QWidget* parent = nullptr);

    void focusFilter();

    /// Selecting layers, ticking them, and saving the table; for the Edit menu too.
    [[nodiscard]] QList<QAction*> layerActions() const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void startOver();
    void showCurrent();
    void publishSelection();
    void addSelectionActions();
    void select(const std::string& pattern);

    Document& m_document;
    QLineEdit* m_filter;
    QSortFilterProxyModel* m_proxy;
    QTreeView* m_view;
    bool m_choosing = false;  ///< The current layer is changing because of this table.
    bool m_filtering = false; ///< Hiding the current layer's row does not choose another.
};

} // namespace quantscope
