#pragma once

#include "ui/document/live_results.h"

#include <QAbstractTableModel>

namespace quantscope {

/// One row for each layer, in running order. Its tick says whether the recipe asks for it to be
/// quantized, and the other columns say what the export does.
class LayerTableModel : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column { Number, Name, Operator, Size, Applied, Quality, ColumnCount };
    enum ItemRole {
        SortRole = Qt::UserRole,
        FilterRole,
        BarRole,      ///< The length of the SQNR bar, from 0 to 1.
        OutdatedRole, ///< Whether the SQNR is yet to follow an edit.
    };

    LayerTableModel(Document& document, const LiveResults& results, QObject* parent = nullptr);

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;

    /// Ticking a selected row ticks the whole selection.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    [[nodiscard]] QString text(std::size_t row, int column) const;
    [[nodiscard]] QVariant sortKey(std::size_t row, int column) const;
    [[nodiscard]] QString toolTip(std::size_t row, int column) const;
    [[nodiscard]] LayerSchemes appliedTo(std::size_t row) const;
    [[nodiscard]] std::optional<Sqnr> sqnrOf(std::size_t row) const;

    Document& m_document;
    const LiveResults& m_results;
    int m_rows = 0;
};

} // namespace quantscope
