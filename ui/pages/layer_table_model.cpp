#include "ui/pages/layer_table_model.h"

#include "engine/measure/evaluator.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

#include <cmath>

namespace quantscope {
namespace {

using RowKind = LayerRows::Row::Kind;

/// About the best that 8 bits can do.
constexpr double fullBarDb = 50;

/// Null but for a quantizer's row.
const QuantizerState* stateIn(const Preview* preview, const LayerRows::Row& row)
{
    return preview != nullptr && row.kind == RowKind::Quantizer ? preview->find(row.quantizer)
                                                                : nullptr;
}

} // namespace

LayerTableModel::LayerTableModel(Document& document, const LiveResults& results, QObject* parent)
    : QAbstractItemModel(parent)
    , m_document(document)
    , m_results(results)
{
    connect(&results, &LiveResults::layersChanged, this,
            [this](std::size_t first, std::size_t last) {
                if (first == last)
                    announceLayer(first);
                else
                    announce(0);
            });
    connect(&results.previews(), &Previews::changed, this, [this] { announce(0); });
}

void LayerTableModel::setGrouping(Grouping grouping)
{
    beginResetModel();
    m_model = m_document.workspace().evaluator().model();
    m_rows = {*m_model, m_document.layerNames(), grouping};
    m_opened.clear();
    endResetModel();
}

/// Every row below `parent` has changed.
void LayerTableModel::announce(std::size_t parent)
{
    const std::vector<std::size_t>& children = m_rows[parent].children;
    if (children.empty())
        return;
    emit dataChanged(indexOfRow(children.front()), indexOfRow(children.back(), ColumnCount - 1));
    for (const std::size_t child : children) {
        if (m_rows[child].kind == RowKind::Group || m_opened.contains(child))
            announce(child);
    }
}

void LayerTableModel::noteOpened(const QModelIndex& index)
{
    if (rowAt(index).kind == RowKind::Layer && m_opened.insert(index.internalId()).second)
        announce(index.internalId());
}

void LayerTableModel::announceLayer(std::size_t layer)
{
    if (layer >= m_rows.layerCount())
        return;
    const std::size_t own = m_rows.numberOf({layer});
    announce(own);
    for (std::size_t row = own; row != 0; row = m_rows[row].parent)
        emit dataChanged(indexOfRow(row), indexOfRow(row, ColumnCount - 1));
}

QModelIndex LayerTableModel::indexOfRow(std::size_t number, int column) const
{
    return number == 0 ? QModelIndex() : createIndex(m_rows[number].place, column, number);
}

QModelIndex LayerTableModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? indexOfRow(rowAt(parent).children.at(row), column)
                                         : QModelIndex();
}

QModelIndex LayerTableModel::parent(const QModelIndex& child) const
{
    return indexOfRow(rowAt(child).parent);
}

int LayerTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.column() > 0 ? 0 : static_cast<int>(rowAt(parent).children.size());
}

int LayerTableModel::columnCount(const QModelIndex& /*parent*/) const
{
    return ColumnCount;
}

QModelIndex LayerTableModel::indexOf(const Spot& spot) const
{
    return spot.layer < m_rows.layerCount() ? indexOfRow(m_rows.numberOf(spot)) : QModelIndex();
}

std::optional<QuantizerId> LayerTableModel::quantizerAt(const QModelIndex& index) const
{
    const Row& row = rowAt(index);
    return row.kind == RowKind::Quantizer ? std::optional(row.quantizer) : std::nullopt;
}

std::vector<std::size_t> LayerTableModel::layersAt(const QModelIndex& index) const
{
    std::vector<std::size_t> layers;
    std::ranges::copy_if(
        rowAt(index).layers, std::back_inserter(layers), [this](std::size_t layer) {
            return m_filter.pattern().isEmpty() || filterText(layer).contains(m_filter);
        });
    return layers;
}

QString LayerTableModel::filterText(std::size_t layer) const
{
    const Layer& found = m_document.layers()[layer];
    return toQString(found.id + " op:" + found.op + ' ' + m_document.layerNames()[layer].brief + ' '
                     + (found.weights.empty() ? "" : found.weights.front().name));
}

QString LayerTableModel::schemeText(const Row& row) const
{
    const Preview* preview = m_results.previews().latest();
    if (row.kind == RowKind::Quantizer) {
        const QuantizerState* state = stateIn(preview, row);
        if (state == nullptr)
            return {};
        return state->scheme.isNone() ? tr("float")
                                      : toQString(state->scheme, schemeRoleOf(row.quantizer.kind));
    }
    // Where there is no plan, the recipe's wish stands in for it.
    const auto appliedTo = [&](std::size_t layer) {
        return preview != nullptr
            ? preview->plan.layers.at(layer).applied()
            : m_document.appliedTo(layer).relevantTo(m_document.layers()[layer]);
    };
    const LayerSchemes schemes = appliedTo(row.layers.front());
    for (const std::size_t layer : std::span(row.layers).subspan(1)) {
        if (!m_document.layers()[layer].weights.empty()
            && appliedTo(layer).weights != schemes.weights)
            return tr("mixed");
    }
    if (schemes.isFloat())
        return tr("float");
    return schemes.weights.isNone()
        ? tr("input %1").arg(toQString(schemes.activations, Role::Activation))
        : toQString(schemes.weights, Role::Weight);
}

std::optional<Sqnr> LayerTableModel::lowestSqnr(const Row& row) const
{
    std::optional<Sqnr> lowest;
    for (const std::size_t layer : row.layers) {
        const std::optional<LayerFigures>& figures = m_results.layer(layer).value;
        for (std::size_t i = 0; figures && i < figures->sqnr.size(); ++i) {
            const std::optional<Sqnr>& sqnr = figures->sqnr[i];
            if (sqnr && (row.kind != RowKind::Quantizer || std::cmp_equal(i, row.place))
                && (!lowest || sqnr->rank() < lowest->rank()))
                lowest = sqnr;
        }
    }
    return lowest;
}

std::optional<double> LayerTableModel::harmOf(const Row& row) const
{
    const Preview* preview = m_results.previews().predicted();
    if (preview == nullptr || !preview->prediction)
        return std::nullopt;
    if (row.kind == RowKind::Quantizer) {
        const QuantizerState* state = stateIn(preview, row);
        return state != nullptr && state->noise ? std::optional(state->share) : std::nullopt;
    }
    std::optional<double> sum;
    for (const std::size_t layer : row.layers) {
        if (const std::optional<double>& share = preview->prediction->layers.at(layer).share)
            sum = sum.value_or(0) + *share;
    }
    return sum;
}

/// Unset for a column of text.
std::optional<double> LayerTableModel::figure(const Row& row, int column) const
{
    if (column == Number)
        return static_cast<double>(row.layers.front() + 1);
    if (column == Harm)
        return harmOf(row);
    if (column == Quality) {
        const std::optional<Sqnr> sqnr = lowestSqnr(row);
        return sqnr ? std::optional(sqnr->rank()) : std::nullopt;
    }
    if (column != Size)
        return std::nullopt;
    const std::span<const Layer> layers = m_document.layers();
    std::uint64_t bytes = 0;
    for (const std::size_t layer : row.layers) {
        if (row.kind != RowKind::Quantizer)
            bytes += layers[layer].weightBytes();
        else if (row.quantizer.kind == QuantizerKind::Weights)
            bytes += layers[layer].weights.at(row.quantizer.index).values.byteSize();
    }
    return static_cast<double>(bytes);
}

QString LayerTableModel::text(const Row& row, int column) const
{
    const std::optional<double> value = figure(row, column);
    const std::size_t layer = row.layers.front();
    switch (column) {
    case Number:
        return row.kind == RowKind::Layer ? QString::number(layer + 1) : QString();
    case Name:
        return toQString(row.name);
    case Operator:
        if (row.kind == RowKind::Quantizer)
            return {};
        return toQString(row.kind == RowKind::Group ? countOf(row.layers.size(), "layer")
                                                    : m_document.layers()[layer].op);
    case Size:
        return value > 0 ? bytesText(static_cast<std::uint64_t>(value.value_or(0))) : "–";
    case Applied:
        return schemeText(row);
    case Harm: {
        const QuantizerState* state = stateIn(m_results.previews().predicted(), row);
        const QString share = value ? percentText(*value) : QString();
        return state != nullptr && state->reader ? '(' + share + ')' : share;
    }
    default:
        if (const std::optional<Sqnr> sqnr = lowestSqnr(row))
            return toQString(*sqnr);
        if (!m_results.layer(layer).problem.isEmpty())
            return "!";
        return m_results.layer(layer).value ? "–" : "";
    }
}

QString LayerTableModel::harmTip(const Row& row) const
{
    const Preview* preview = m_results.previews().predicted();
    const QuantizerState* state = stateIn(preview, row);
    if (state == nullptr || !state->noise || !preview->prediction)
        return text(row, Harm);
    const QString alone = tr("With this quantizer alone, the model is predicted to have %1.")
                              .arg(predictedText(*state->noise, preview->prediction->task));
    return state->reader ? tr("%1 It is the quantizer of the input of %2, and counts there.")
                               .arg(alone, m_document.titleOf({*state->reader}))
                         : alone;
}

QString LayerTableModel::toolTip(const Row& row, int column) const
{
    const std::size_t layer = row.layers.front();
    const Live<LayerFigures>& figures = m_results.layer(layer);
    if (column == Number)
        return tr("Untick to leave this in float.");
    if (column == Harm)
        return harmTip(row);
    if (column == Quality && !figures.problem.isEmpty())
        return figures.problem;
    if (column == Quality && row.kind != RowKind::Quantizer)
        return tr("The lowest of its quantizers");
    if (column == Name && row.kind != RowKind::Group)
        return toQString(row.kind == RowKind::Layer
                             ? m_document.layers()[layer].id
                             : tensorOf(m_document.workspace().model(), row.quantizer));
    if (column == Applied && row.kind == RowKind::Layer && figures.isFresh && figures.value
        && !figures.value->whyFloat.empty())
        return tr("It stays float: %1.").arg(toQString(figures.value->whyFloat));
    return text(row, column);
}

Qt::CheckState LayerTableModel::tickOf(const Row& row) const
{
    if (row.kind == RowKind::Quantizer) {
        const QuantizerState* state = stateIn(m_results.previews().latest(), row);
        return state == nullptr || state->scheme.isNone() ? Qt::Unchecked : Qt::Checked;
    }
    const auto inFloat = std::ranges::count_if(
        row.layers, [this](std::size_t layer) { return m_document.appliedTo(layer).isFloat(); });
    if (inFloat == 0)
        return Qt::Checked;
    return inFloat == std::ssize(row.layers) ? Qt::Unchecked : Qt::PartiallyChecked;
}

/// Only the quantizers' rows are saved, so each names its layer.
QVariant LayerTableModel::csvValue(const Row& row, int column) const
{
    const Layer& layer = m_document.layers()[row.layers.front()];
    if (column == Name)
        return toQString(layer.id);
    if (column == Operator)
        return toQString(concat(layer.op, ' ', row.name));
    const double value = figure(row, column).value_or(NAN);
    if (column == Number || column == Size)
        return static_cast<qulonglong>(value);
    // A share that counts under another layer is left out, so that the column adds up.
    if (const QuantizerState* state = stateIn(m_results.previews().predicted(), row);
        column == Harm && state != nullptr && state->reader)
        return QString();
    return std::isfinite(value) ? QVariant(column == Harm ? 100 * value : value)
                                : text(row, column);
}

QVariant LayerTableModel::data(const QModelIndex& index, int role) const
{
    // For a moment the document may have another model than this table.
    if (!index.isValid() || m_model.get() != &m_document.workspace().model())
        return {};
    const int column = index.column();
    const Row& row = rowAt(index);
    const Previews& previews = m_results.previews();
    switch (role) {
    case Qt::DisplayRole:
        return text(row, column);
    case Qt::ToolTipRole:
        return asToolTip(toolTip(row, column));
    case Qt::CheckStateRole:
        return column == Number ? QVariant(tickOf(row)) : QVariant();
    case Qt::TextAlignmentRole:
        return headerData(column, Qt::Horizontal, role);
    case SortRole:
        if (column == Name || column == Operator || column == Applied)
            return text(row, column);
        if (column == Number && row.kind == RowKind::Quantizer)
            return row.place;
        return figure(row, column).value_or(column == Harm ? -1 : HUGE_VAL);
    case csvRole:
        return csvValue(row, column);
    case FilterRole:
        return row.kind == RowKind::Group ? QString() : filterText(row.layers.front());
    case BarRole:
        if (column < Quality)
            return 0.0;
        return std::clamp(figure(row, column).value_or(0) / (column == Harm ? 1 : fullBarDb), 0.0,
                          1.0);
    case OutdatedRole:
        return column == Harm ? previews.isOutdated()
                              : previews.isTrial() || !m_results.layer(row.layers.back()).isFresh;
    case KindRole:
        return static_cast<int>(row.kind);
    default:
        return {};
    }
}

QVariant LayerTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{"#",          tr("Layer"), tr("Op"),  tr("Size") + "  ",
                           tr("Scheme"), tr("SQNR"),  tr("Harm")}
            .at(section);
    if (role == csvRole && section == Size)
        return tr("Size (bytes)");
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (section == Size ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    if (section < Quality)
        return {};
    if (role == csvRole)
        return section == Quality ? tr("SQNR (dB)") : tr("Harm (%)");
    if (role != Qt::ToolTipRole)
        return {};
    return asToolTip(section == Quality
                         ? tr("The signal-to-quantization-noise ratio (SQNR) of the tensor itself. "
                              "Higher is better; each bit gives about 6 dB.")
                         : tr("The predicted share of the harm to the model's answers"));
}

Qt::ItemFlags LayerTableModel::flags(const QModelIndex& index) const
{
    return QAbstractItemModel::flags(index).setFlag(Qt::ItemIsUserCheckable,
                                                    index.column() == Number);
}

bool LayerTableModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::CheckStateRole || index.column() != Number)
        return false;
    const bool isTicked = value.toInt() == Qt::Checked;
    if (const std::optional<QuantizerId> quantizer = quantizerAt(index)) {
        m_document.setQuantized(*quantizer, isTicked);
        return true;
    }
    const std::vector<std::size_t> own = layersAt(index);
    const std::vector<std::size_t>& selection = m_document.selection();
    m_document.setLayersQuantized(std::ranges::includes(selection, own) ? selection : own,
                                  isTicked);
    return true;
}

} // namespace quantscope
