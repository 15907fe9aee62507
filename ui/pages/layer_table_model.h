#pragma once

#include "ui/document/live_results.h"
#include "ui/pages/layer_rows.h"

#include <QAbstractItemModel>
#include <QRegularExpression>

#include <set>

namespace quantscope {

/// The figures of LayerRows. A layer's tick says whether the recipe asks for it to be quantized. A
/// quantizer's tick, and the other columns, say what the export does.
class LayerTableModel : public QAbstractItemModel {
    Q_OBJECT
public:
    enum Column { Number, Name, Operator, Size, Applied, Quality, Harm, ColumnCount };
    using Grouping = LayerRows::Grouping;
    enum ItemRole {
        SortRole = Qt::UserRole,
        FilterRole,
        BarRole,      ///< The length of the bar behind a figure, from 0 to 1.
        OutdatedRole, ///< Whether the figure is yet to follow an edit.
        KindRole,     ///< The row's kind, as a number.
    };

    LayerTableModel(Document& document, const LiveResults& results, QObject* parent = nullptr);

    /// Starts over with the document's layers.
    void setGrouping(Grouping grouping);

    /// Changes to a layer's quantizers are announced only once it has been opened, since a view
    /// goes through all of its rows for each announcement.
    void noteOpened(const QModelIndex& index);

    /// A group then stands only for those of its layers whose `FilterRole` matches.
    void setFilter(const QRegularExpression& filter) { m_filter = filter; }

    [[nodiscard]] QModelIndex indexOf(const Spot& spot) const;
    [[nodiscard]] std::optional<QuantizerId> quantizerAt(const QModelIndex& index) const;
    [[nodiscard]] std::vector<std::size_t> layersAt(const QModelIndex& index) const;

    [[nodiscard]] QModelIndex index(int row, int column,
                                    const QModelIndex& parent = {}) const override;
    [[nodiscard]] QModelIndex parent(const QModelIndex& child) const override;
    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;

    /// Ticking a selected layer ticks the whole selection.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    using Row = LayerRows::Row;

    void announce(std::size_t parent);
    void announceLayer(std::size_t layer);
    [[nodiscard]] QModelIndex indexOfRow(std::size_t number, int column = 0) const;
    [[nodiscard]] const Row& rowAt(const QModelIndex& index) const
    {
        return m_rows[index.internalId()];
    }
    [[nodiscard]] QString filterText(std::size_t layer) const;
    [[nodiscard]] QString schemeText(const Row& row) const;
    [[nodiscard]] std::optional<Sqnr> lowestSqnr(const Row& row) const;
    [[nodiscard]] std::optional<double> harmOf(const Row& row) const;
    [[nodiscard]] std::optional<double> figure(const Row& row, int column) const;
    [[nodiscard]] QString text(const Row& row, int column) const;
    [[nodiscard]] QString harmTip(const Row& row) const;
    [[nodiscard]] QString toolTip(const Row& row, int column) const;
    [[nodiscard]] QVariant csvValue(const Row& row, int column) const;
    [[nodiscard]] Qt::CheckState tickOf(const Row& row) const;

    Document& m_document;
    const LiveResults& m_results;
    QRegularExpression m_filter;
    std::shared_ptr<const Model> m_model; ///< The one that the rows are of.
    LayerRows m_rows;
    std::set<std::size_t> m_opened; ///< By their rows' numbers.
};

} // namespace quantscope
