#pragma once

#include "ui/document/live_results.h"

#include <QWidget>

class QComboBox;
class QLineEdit;
class QSortFilterProxyModel;
class QTreeView;

namespace quantscope {

class LayerTableModel;

/// The sortable tree of layers and quantizers, under its filter. It sets the document's current
/// layer, quantizer and selection.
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
    void setUpView();
    void startOver();
    void regroup();
    void expandGroups();
    void fitColumns();
    void showSelection();
    void showCurrent();
    void publishSelection();
    void addSelectionActions();
    void select(const std::string& pattern);

    Document& m_document;
    const LiveResults& m_results;
    QLineEdit* m_filter;
    QComboBox* m_grouping;
    LayerTableModel* m_model;
    QSortFilterProxyModel* m_proxy;
    QTreeView* m_view;
    bool m_choosing = false;             ///< The current layer is changing because of this table.
    bool m_following = false;            ///< The rows are being selected because of the document.
    std::map<int, bool> m_chosenColumns; ///< Those that the user has shown or hidden.
    bool m_filtering = false; ///< Hiding the current layer's row does not choose another.
};

} // namespace quantscope
