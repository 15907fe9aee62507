#include "ui/pages/ranking_table.h"

#include "viewers/kit/words.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QStandardItemModel>

namespace quantscope {
namespace {

constexpr int sortRole = Qt::UserRole;
constexpr int layerRole = Qt::UserRole + 1;

void fill(QStandardItem& item, const std::optional<Sqnr>& sqnr)
{
    const bool isFinite = sqnr && sqnr->status == Sqnr::Status::Finite;
    const QString otherwise = sqnr ? toQString(*sqnr) : QString();
    item.setText(isFinite ? QString::number(sqnr->db, 'f', 1) : otherwise);
    item.setData(sqnr.value_or(Sqnr()).rank(), sortRole);
    item.setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
}

} // namespace

RankingTable::RankingTable(QWidget* parent)
    : QTreeView(parent)
    , m_model(new QStandardItemModel(this))
{
    const std::array<std::pair<QString, QString>, 7> columns{
        {{tr("Layer"), tr("Those in bold have findings. Press Enter to open one in Compare.")},
         {tr("Alone"),
          tr("The output SQNR in dB with this layer quantized and no other. It sorts by the harm "
             "to the model's task, the greatest first.")},
         {tr("W"), tr("The same with only its weights quantized.")},
         {tr("A"), tr("The same with only its activations quantized.")},
         {tr("All but"),
          tr("The output SQNR in dB with every layer quantized but this one. The highest gains the "
             "most.")},
         {tr("but W"),
          tr("The same with only its weights left in float; for the most harmful layers.")},
         {tr("but A"),
          tr("The same with only its activations left in float; for the most harmful layers.")}}};
    for (int column = 0; const auto& [title, meaning] : columns) {
        auto* heading = new QStandardItem(title);
        heading->setToolTip(meaning);
        heading->setTextAlignment((column == 0 ? Qt::AlignLeft : Qt::AlignRight)
                                  | Qt::AlignVCenter);
        m_model->setHorizontalHeaderItem(column++, heading);
    }
    m_model->setSortRole(sortRole);
    setModel(m_model);
    setObjectName("ranking");
    setAccessibleName(tr("Layers by their harm"));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setEditTriggers(NoEditTriggers);
    setTextElideMode(Qt::ElideLeft);
    setSortingEnabled(true);
    sortByColumn(1, Qt::AscendingOrder);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (int column = 1; column < m_model->columnCount(); ++column)
        header()->resizeSection(column,
                                std::max(fontMetrics().horizontalAdvance(columns.at(column).first),
                                         fontMetrics().horizontalAdvance("100.0"))
                                    + (column % 3 == 1 ? 28 : 14));

    const auto pick = [this](const QModelIndex& index, bool toOpen) {
        if (index.isValid() && !m_isFilling)
            emit layerPicked(index.siblingAtColumn(0).data(layerRole).toULongLong(), toOpen);
    };
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [pick](const QModelIndex& index) { pick(index, false); });
    connect(this, &QTreeView::activated, this,
            [pick](const QModelIndex& index) { pick(index, true); });
}

void RankingTable::setLayers(const std::vector<LayerDiagnosis>& layers)
{
    const QScopedValueRollback filling(m_isFilling, true);
    m_model->setRowCount(static_cast<int>(layers.size()));
    QSignalBlocker perCell(m_model); // Sorting tells the view of them all at once.
    for (int row = 0; const LayerDiagnosis& layer : layers) {
        auto* name = new QStandardItem(toQString(layer.id));
        name->setData(static_cast<qulonglong>(layer.layer), sortRole);
        name->setData(static_cast<qulonglong>(layer.layer), layerRole);
        name->setToolTip(asToolTip(
            layer.task.loss
                ? tr("%1: alone it leaves %2").arg(name->text(), toQString(layer.task.headline))
                : name->text()));
        name->setSizeHint({0, fontMetrics().height() + 7});
        QFont weighted = font();
        weighted.setWeight(layer.findings.empty() ? QFont::Normal : QFont::DemiBold);
        name->setFont(weighted);
        m_model->setItem(row, 0, name);
        for (int column = 1;
             const std::optional<Sqnr>& sqnr :
             {layer.alone.whole, layer.alone.weights, layer.alone.activations, layer.without.whole,
              layer.without.weights, layer.without.activations}) {
            auto* item = new QStandardItem;
            fill(*item, sqnr);
            if (column == 1) // The layers come ranked, by their task if it has a loss of its own.
                item->setData(row, sortRole);
            m_model->setItem(row, column++, item);
        }
        ++row;
    }
    perCell.unblock();
    m_model->sort(header()->sortIndicatorSection(), header()->sortIndicatorOrder());
}

void RankingTable::setCurrentLayer(std::optional<std::size_t> layer)
{
    const QScopedValueRollback filling(m_isFilling, true);
    // Scrolling to it would hide the top of the ranking.
    setAutoScroll(false);
    const QModelIndexList found = layer
        ? m_model->match(m_model->index(0, 0), layerRole, static_cast<qulonglong>(*layer), 1,
                         Qt::MatchExactly)
        : QModelIndexList();
    setCurrentIndex(found.value(0));
    setAutoScroll(true);
}

} // namespace quantscope
