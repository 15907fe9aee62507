#include "ui/pages/layer_table_model.h"

#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// About the best that 8 bits can do.
constexpr double fullBarDb = 50;

} // namespace

LayerTableModel::LayerTableModel(Document& document, const LiveResults& results, QObject* parent)
    : QAbstractTableModel(parent)
    , m_document(document)
    , m_results(results)
{
    connect(&document, &Document::modelChanged, this, [this] {
        beginResetModel();
        m_rows = static_cast<int>(m_document.layers().size());
        endResetModel();
    });
    connect(&results, &LiveResults::layersChanged, this,
            [this](std::size_t first, std::size_t last) {
                emit dataChanged(index(static_cast<int>(first), 0),
                                 index(static_cast<int>(last), ColumnCount - 1));
            });
}

int LayerTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : m_rows;
}

int LayerTableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

LayerSchemes LayerTableModel::appliedTo(std::size_t row) const
{
    // Until the layer has been planned, the recipe's wish stands in for the plan.
    const Live<LayerFigures>& figures = m_results.layer(row);
    return figures.isFresh && figures.value
        ? figures.value->applied
        : m_document.appliedTo(row).relevantTo(m_document.layers()[row]);
}

std::optional<Sqnr> LayerTableModel::sqnrOf(std::size_t row) const
{
    const std::optional<LayerFigures>& figures = m_results.layer(row).value;
    return figures && !appliedTo(row).isFloat() ? std::optional(figures->sqnr) : std::nullopt;
}

QString LayerTableModel::text(std::size_t row, int column) const
{
    const Layer& layer = m_document.layers()[row];
    const LayerSchemes schemes = appliedTo(row);
    const std::optional<Sqnr> sqnr = sqnrOf(row);
    switch (column) {
    case Number:
        return QString::number(row + 1);
    case Name:
        return toQString(layer.id);
    case Operator:
        return toQString(layer.op);
    case Size:
        return layer.weights.empty() ? "–" : bytesText(layer.weightBytes());
    case Applied:
        if (schemes.isFloat())
            return tr("float");
        return schemes.weights.isNone()
            ? tr("input %1").arg(toQString(schemes.activations, Role::Activation))
            : toQString(schemes.weights, Role::Weight);
    default:
        if (schemes.isFloat())
            return "–";
        return sqnr ? toQString(*sqnr) : QString(m_results.layer(row).problem.isEmpty() ? "" : "!");
    }
}

QVariant LayerTableModel::sortKey(std::size_t row, int column) const
{
    if (column == Number)
        return static_cast<qulonglong>(row);
    if (column == Size)
        return static_cast<qulonglong>(m_document.layers()[row].weightBytes());
    if (column == Quality)
        return sqnrOf(row).value_or(Sqnr()).rank();
    return text(row, column);
}

QString LayerTableModel::toolTip(std::size_t row, int column) const
{
    if (column == Number)
        return tr("Untick to leave the layer in float.");
    const Live<LayerFigures>& figures = m_results.layer(row);
    if (column == Quality && !figures.problem.isEmpty())
        return figures.problem;
    if (column != Applied)
        return text(row, column);
    if (figures.isFresh && figures.value && !figures.value->whyFloat.empty())
        return tr("It stays float: %1.").arg(toQString(figures.value->whyFloat));
    const LayerSchemes schemes = appliedTo(row);
    return tr("weights %1\nactivations %2")
        .arg(toQString(schemes.weights, Role::Weight),
             toQString(schemes.activations, Role::Activation));
}

QVariant LayerTableModel::data(const QModelIndex& index, int role) const
{
    const auto row = static_cast<std::size_t>(index.row());
    if (!index.isValid() || row >= m_document.layers().size())
        return {};
    const int column = index.column();
    const Layer& layer = m_document.layers()[row];
    const std::optional<Sqnr> sqnr = sqnrOf(row);
    switch (role) {
    case Qt::DisplayRole:
        return text(row, column);
    case Qt::ToolTipRole:
        return asToolTip(toolTip(row, column));
    case Qt::CheckStateRole:
        if (column != Number)
            return {};
        return m_document.appliedTo(row).isFloat() ? Qt::Unchecked : Qt::Checked;
    case Qt::TextAlignmentRole:
        return headerData(column, Qt::Horizontal, role);
    case SortRole:
        return sortKey(row, column);
    case csvRole:
        if (column == Quality)
            return sqnr && std::isfinite(sqnr->rank()) ? QVariant(sqnr->rank()) : text(row, column);
        return column == Size ? sortKey(row, column) : text(row, column);
    case FilterRole:
        return toQString(concat(layer.id, " op:", layer.op, ' ',
                                layer.weights.empty() ? "" : layer.weights.front().name));
    case BarRole:
        return sqnr ? std::clamp(sqnr->rank() / fullBarDb, 0.0, 1.0) : 0.0;
    case OutdatedRole:
        return !m_results.layer(row).isFresh;
    default:
        return {};
    }
}

QVariant LayerTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{"#", tr("Layer"), tr("Op"), tr("Size") + "  ", tr("Scheme"), tr("SQNR")}
            .at(section);
    if (role == csvRole && (section == Size || section == Quality))
        return section == Size ? tr("Size (bytes)") : tr("SQNR (dB)");
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (section == Size ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    if (role == Qt::ToolTipRole && section == Quality)
        return asToolTip(tr("The signal-to-quantization-noise ratio of the layer's weights under "
                            "its scheme. Higher is better; each bit gives about 6 dB."));
    return {};
}

Qt::ItemFlags LayerTableModel::flags(const QModelIndex& index) const
{
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsUserCheckable,
                                                     index.column() == Number);
}

bool LayerTableModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::CheckStateRole || index.column() != Number)
        return false;
    const auto row = static_cast<std::size_t>(index.row());
    const std::vector<std::size_t>& selection = m_document.selection();
    m_document.setLayersQuantized(std::ranges::binary_search(selection, row) ? selection
                                                                             : std::vector{row},
                                  value.toInt() == Qt::Checked);
    return true;
}

} // namespace quantscope
