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
    const std::array<std::pair<QString, QString>, 6> columns{
        {{tr("Layer"), tr("Those in bold have findings. Press Enter to open one in Compare.")},
         {tr("Only this\nlayer\n(dB)"),
          tr("The output SQNR in dB with this layer quantized and no other. It sorts by the harm "
             "to the model's task, the greatest first. Figures in italics are predicted, and the "
             "others measured.")},
         {tr("Only its\nweights\n(dB)"), tr("The same with only its weights quantized.")},
         {tr("Only its\ninputs\n(dB)"), tr("The same with only its activations quantized.")},
         {tr("Only its\nresult\n(dB)"),
          tr("The same with only the quantizer that the target puts on its result.")},
         {tr("Everything\nelse\n(dB)"),
          tr("The output SQNR in dB with every layer quantized but this one. The highest gains the "
             "most.")}}};
    for (int column = 0; const auto& [title, meaning] : columns) {
        auto* heading = new QStandardItem(title);
        heading->setToolTip(meaning);
        heading->setTextAlignment((column == 0 ? Qt::AlignLeft : Qt::AlignRight)
                                  | Qt::AlignVCenter);
        m_model->setHorizontalHeaderItem(column++, heading);
    }
    m_model->setSortRole(sortRole);
    setModel(m_model);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.85);
    header()->setFont(small);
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
        header()->resizeSection(
            column, header()->fontMetrics().size(0, columns.at(column).first).width() + 10);
    header()->setSortIndicatorShown(false); // Its arrow would cover the words.
    header()->setMinimumSectionSize(40);

    const auto pick = [this](const QModelIndex& index, bool toOpen) {
        if (index.isValid() && !m_isFilling)
            emit layerPicked(index.siblingAtColumn(0).data(layerRole).toULongLong(), toOpen);
    };
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [pick](const QModelIndex& index) { pick(index, false); });
    connect(this, &QTreeView::activated, this,
            [pick](const QModelIndex& index) { pick(index, true); });
}

void RankingTable::setLayers(const std::vector<LayerDiagnosis>& layers,
                             const std::vector<LayerName>& names)
{
    const QScopedValueRollback filling(m_isFilling, true);
    m_model->setRowCount(static_cast<int>(layers.size()));
    QSignalBlocker perCell(m_model); // Sorting tells the view of them all at once.
    for (int row = 0; const LayerDiagnosis& layer : layers) {
        auto* name = new QStandardItem(toQString(names.at(layer.layer).brief));
        name->setData(static_cast<qulonglong>(layer.layer), sortRole);
        name->setData(static_cast<qulonglong>(layer.layer), layerRole);
        name->setToolTip(asToolTip(
            layer.task.loss ? tr("%1: alone it leaves %2")
                                  .arg(toQString(layer.id), toQString(layer.task.headline))
                            : toQString(layer.id)));
        name->setSizeHint({0, fontMetrics().height() + 7});
        QFont weighted = font();
        weighted.setWeight(layer.findings.empty() ? QFont::Normal : QFont::DemiBold);
        name->setFont(weighted);
        m_model->setItem(row, 0, name);
        const bool isMeasured = layer.alone.whole.has_value();
        const Harm& harm = isMeasured ? layer.alone : layer.predicted;
        for (int column = 1;
             const std::optional<Sqnr>& sqnr :
             {harm.whole, harm.weights, harm.activations, harm.result, layer.without.whole}) {
            auto* item = new QStandardItem;
            fill(*item, sqnr);
            if (!isMeasured) {
                QFont slanted = font();
                slanted.setItalic(true);
                item->setFont(slanted);
                item->setToolTip(tr("Predicted"));
            }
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
