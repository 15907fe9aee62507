#pragma once

#include "ui/document/live_results.h"

#include <QAbstractItemModel>
#include <QRegularExpression>

namespace quantscope {

/// One row for each layer, in running order, and under a row for its group if it has one. The tick
/// says whether the recipe asks for it to be quantized, and the other columns what the export does.
class LayerTableModel : public QAbstractItemModel {
    Q_OBJECT
public:
    enum Column { Number, Name, Operator, Size, Applied, Quality, InputQuality, Harm, ColumnCount };
    enum class Grouping { ByModule, ByRole, None };
    enum ItemRole {
        SortRole = Qt::UserRole,
        FilterRole,
        BarRole,      ///< The length of the bar behind a figure, from 0 to 1.
        OutdatedRole, ///< Whether the figure is yet to follow an edit.
    };

    LayerTableModel(Document& document, const LiveResults& results, QObject* parent = nullptr);

    /// Starts over with the document's layers.
    void setGrouping(Grouping grouping);

    /// A group then stands only for those of its layers whose `FilterRole` matches.
    void setFilter(const QRegularExpression& filter) { m_filter = filter; }

    [[nodiscard]] QModelIndex indexOf(std::size_t layer) const;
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

    /// Ticking a selected row ticks the whole selection.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    using Layers = std::span<const std::size_t>;

    /// A row at the top: a group, or a layer that is in none.
    struct Entry {
        std::string group;
        std::vector<std::size_t> layers;
    };

    void announce(std::size_t first, std::size_t last);
    [[nodiscard]] Layers membersAt(const QModelIndex& index) const;
    [[nodiscard]] LayerSchemes appliedTo(std::size_t layer) const;
    [[nodiscard]] QString filterText(std::size_t layer) const;
    [[nodiscard]] QString nameAt(const QModelIndex& index) const;
    [[nodiscard]] QString schemeText(Layers layers) const;
    [[nodiscard]] std::optional<Sqnr> lowestSqnr(Layers layers, int column) const;
    [[nodiscard]] std::optional<double> figure(Layers layers, int column) const;
    [[nodiscard]] QString text(const QModelIndex& index) const;
    [[nodiscard]] QString toolTip(const QModelIndex& index) const;
    [[nodiscard]] QVariant csvValue(const QModelIndex& index) const;
    [[nodiscard]] Qt::CheckState tickOf(Layers layers) const;

    Document& m_document;
    const LiveResults& m_results;
    Grouping m_grouping = Grouping::None;
    QRegularExpression m_filter;
    std::vector<Entry> m_entries;
    std::vector<std::pair<int, int>>
        m_places; ///< For each layer: its entry, and its place in that.
};

} // namespace quantscope
