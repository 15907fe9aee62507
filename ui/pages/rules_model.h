#pragma once

#include "engine/plan/layer_patterns.h"
#include "ui/document/document.h"

#include <QAbstractTableModel>

namespace quantscope {

/// The recipe as rows of text to edit: its default schemes, then its rules. An empty cell leaves
/// the layer what the rows above gave it.
class RulesModel : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column { Match, Weights, Activations, LayerForm, Count, ColumnCount };

    explicit RulesModel(Document& document, QObject* parent = nullptr);

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    /// Of text that was not taken; empty once an edit has been.
    void problemChanged(const QString& problem);

private:
    void follow();
    [[nodiscard]] QString text(int row, int column) const;
    [[nodiscard]] QString withLayerName(const QString& pattern) const;

    Document& m_document;
    std::optional<LayerPatterns> m_patterns;
    int m_rows = 0;
};

} // namespace quantscope
