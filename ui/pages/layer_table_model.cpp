#include "ui/pages/layer_table_model.h"

#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

#include <cmath>

namespace quantscope {
namespace {

/// About the best that 8 bits can do.
constexpr double fullBarDb = 50;

} // namespace

LayerTableModel::LayerTableModel(Document& document, const LiveResults& results, QObject* parent)
    : QAbstractItemModel(parent)
    , m_document(document)
    , m_results(results)
{
    connect(&results, &LiveResults::layersChanged, this, &LayerTableModel::announce);
    connect(&results, &LiveResults::harmChanged, this,
            [this] { announce(0, m_places.size() - 1); });
}

void LayerTableModel::setGrouping(Grouping grouping)
{
    beginResetModel();
    m_grouping = grouping;
    m_entries.clear();
    m_places.clear();
    std::unordered_map<std::string, std::size_t> entryOf;
    for (const LayerName& name : m_document.layerNames()) {
        std::string group;
        if (grouping != Grouping::None)
            group = grouping == Grouping::ByModule ? name.module : name.role;
        const std::size_t entry = group.empty()
            ? m_entries.size()
            : entryOf.emplace(group, m_entries.size()).first->second;
        if (entry == m_entries.size())
            m_entries.push_back({group});
        m_entries[entry].layers.push_back(m_places.size());
        m_places.emplace_back(entry, m_entries[entry].layers.size() - 1);
    }
    endResetModel();
}

void LayerTableModel::announce(std::size_t first, std::size_t last)
{
    if (last >= m_places.size())
        return;
    const int top = first == last ? m_places[first].first : 0;
    const int bottom = first == last ? top : rowCount() - 1;
    emit dataChanged(index(top, 0), index(bottom, ColumnCount - 1));
    for (int row = top; row <= bottom; ++row) {
        const QModelIndex group = index(row, 0);
        if (rowCount(group) > 0)
            emit dataChanged(index(first == last ? m_places[first].second : 0, 0, group),
                             index(first == last ? m_places[first].second : rowCount(group) - 1,
                                   ColumnCount - 1, group));
    }
}

QModelIndex LayerTableModel::index(int row, int column, const QModelIndex& parent) const
{
    // The id of a row in a group is one more than the group's row.
    return hasIndex(row, column, parent)
        ? createIndex(row, column, static_cast<quintptr>(parent.row()) + 1)
        : QModelIndex();
}

QModelIndex LayerTableModel::parent(const QModelIndex& child) const
{
    return child.internalId() == 0 ? QModelIndex()
                                   : index(static_cast<int>(child.internalId()) - 1, 0);
}

int LayerTableModel::rowCount(const QModelIndex& parent) const
{
    if (!parent.isValid())
        return static_cast<int>(m_entries.size());
    const bool isGroup =
        parent.internalId() == 0 && parent.column() == 0 && !m_entries[parent.row()].group.empty();
    return isGroup ? static_cast<int>(m_entries[parent.row()].layers.size()) : 0;
}

int LayerTableModel::columnCount(const QModelIndex& /*parent*/) const
{
    return ColumnCount;
}

QModelIndex LayerTableModel::indexOf(std::size_t layer) const
{
    if (layer >= m_places.size())
        return {};
    const auto [entry, place] = m_places[layer];
    return m_entries[entry].group.empty() ? index(entry, 0) : index(place, 0, index(entry, 0));
}

LayerTableModel::Layers LayerTableModel::membersAt(const QModelIndex& index) const
{
    if (index.internalId() == 0)
        return m_entries[index.row()].layers;
    return Layers(m_entries[index.internalId() - 1].layers).subspan(index.row(), 1);
}

std::vector<std::size_t> LayerTableModel::layersAt(const QModelIndex& index) const
{
    std::vector<std::size_t> layers;
    std::ranges::copy_if(membersAt(index), std::back_inserter(layers), [this](std::size_t layer) {
        return m_filter.pattern().isEmpty() || filterText(layer).contains(m_filter);
    });
    return layers;
}

LayerSchemes LayerTableModel::appliedTo(std::size_t layer) const
{
    // Until the layer has been planned, the recipe's wish stands in for the plan.
    const Live<LayerFigures>& figures = m_results.layer(layer);
    return figures.isFresh && figures.value
        ? figures.value->applied
        : m_document.appliedTo(layer).relevantTo(m_document.layers()[layer]);
}

QString LayerTableModel::filterText(std::size_t layer) const
{
    const Layer& found = m_document.layers()[layer];
    return toQString(found.id + " op:" + found.op + ' ' + m_document.layerNames()[layer].brief + ' '
                     + (found.weights.empty() ? "" : found.weights.front().name));
}

QString LayerTableModel::nameAt(const QModelIndex& index) const
{
    const LayerName& name = m_document.layerNames()[membersAt(index).front()];
    if (index.internalId() == 0)
        return toQString(m_entries[index.row()].group.empty() ? name.brief
                                                              : m_entries[index.row()].group);
    if (m_grouping == Grouping::ByModule)
        return toQString(nameWithin(name.brief, name.module));
    return toQString(name.brief.ends_with('.' + name.role)
                         ? name.brief.substr(0, name.brief.size() - name.role.size() - 1)
                         : name.brief);
}

QString LayerTableModel::schemeText(Layers layers) const
{
    const LayerSchemes schemes = appliedTo(layers.front());
    for (const std::size_t layer : layers.subspan(1)) {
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

std::optional<Sqnr> LayerTableModel::lowestSqnr(Layers layers, int column) const
{
    std::optional<Sqnr> lowest;
    for (const std::size_t layer : layers) {
        const std::optional<LayerFigures>& figures = m_results.layer(layer).value;
        if (!figures || m_document.appliedTo(layer).isFloat())
            continue;
        const std::optional<Sqnr>& sqnr = column == Quality ? figures->weights : figures->input;
        if (sqnr && (!lowest || sqnr->rank() < lowest->rank()))
            lowest = sqnr;
    }
    return lowest;
}

/// Unset for a column of text.
std::optional<double> LayerTableModel::figure(Layers layers, int column) const
{
    if (column == Number)
        return static_cast<double>(layers.front() + 1);
    if (column == Quality || column == InputQuality) {
        const std::optional<Sqnr> sqnr = lowestSqnr(layers, column);
        return sqnr ? std::optional(sqnr->rank()) : std::nullopt;
    }
    std::optional<double> sum;
    for (const std::size_t layer : layers) {
        if (column == Size)
            sum = sum.value_or(0) + static_cast<double>(m_document.layers()[layer].weightBytes());
        else if (column == Harm && layer < m_results.harm().size() && m_results.harm()[layer])
            sum = sum.value_or(0) + m_results.harm()[layer].value_or(0);
    }
    return sum;
}

QString LayerTableModel::text(const QModelIndex& index) const
{
    const Layers layers = membersAt(index);
    const std::optional<double> value = figure(layers, index.column());
    switch (index.column()) {
    case Number:
        return layers.size() > 1 ? QString() : QString::number(layers.front() + 1);
    case Name:
        return nameAt(index);
    case Operator:
        return toQString(layers.size() > 1 ? countOf(layers.size(), "layer")
                                           : m_document.layers()[layers.front()].op);
    case Size:
        return value > 0 ? bytesText(static_cast<std::uint64_t>(value.value_or(0))) : "–";
    case Applied:
        return schemeText(layers);
    case Harm:
        return value ? percentText(*value) : QString();
    default:
        if (const std::optional<Sqnr> sqnr = lowestSqnr(layers, index.column()))
            return toQString(*sqnr);
        const Live<LayerFigures>& figures = m_results.layer(layers.front());
        if (!figures.problem.isEmpty())
            return "!";
        return figures.value ? "–" : "";
    }
}

QString LayerTableModel::toolTip(const QModelIndex& index) const
{
    const int column = index.column();
    const std::size_t layer = membersAt(index).front();
    const Live<LayerFigures>& figures = m_results.layer(layer);
    if (column == Number)
        return tr("Untick to leave this in float.");
    if (membersAt(index).size() > 1)
        return column == Quality || column == InputQuality ? tr("The lowest of its layers")
                                                           : text(index);
    if (column == Name)
        return toQString(m_document.layers()[layer].id);
    if (column > Applied && !figures.problem.isEmpty())
        return figures.problem;
    if (column != Applied)
        return text(index);
    if (figures.isFresh && figures.value && !figures.value->whyFloat.empty())
        return tr("It stays float: %1.").arg(toQString(figures.value->whyFloat));
    const LayerSchemes schemes = appliedTo(layer);
    return tr("weights %1\nactivations %2")
        .arg(toQString(schemes.weights, Role::Weight),
             toQString(schemes.activations, Role::Activation));
}

Qt::CheckState LayerTableModel::tickOf(Layers layers) const
{
    const auto inFloat = std::ranges::count_if(
        layers, [this](std::size_t layer) { return m_document.appliedTo(layer).isFloat(); });
    if (inFloat == 0)
        return Qt::Checked;
    return inFloat == std::ssize(layers) ? Qt::Unchecked : Qt::PartiallyChecked;
}

QVariant LayerTableModel::csvValue(const QModelIndex& index) const
{
    const int column = index.column();
    if (column == Name)
        return toQString(m_document.layers()[membersAt(index).front()].id);
    const double value = figure(membersAt(index), column).value_or(NAN);
    if (column == Number || column == Size)
        return static_cast<qulonglong>(value);
    return std::isfinite(value) ? QVariant(column == Harm ? 100 * value : value) : text(index);
}

QVariant LayerTableModel::data(const QModelIndex& index, int role) const
{
    // For a moment the document may have another model than this table.
    if (!index.isValid() || m_places.size() != m_document.layers().size())
        return {};
    const int column = index.column();
    const Layers layers = membersAt(index);
    switch (role) {
    case Qt::DisplayRole:
        return text(index);
    case Qt::ToolTipRole:
        return asToolTip(toolTip(index));
    case Qt::CheckStateRole:
        return column == Number ? QVariant(tickOf(layers)) : QVariant();
    case Qt::TextAlignmentRole:
        return headerData(column, Qt::Horizontal, role);
    case SortRole:
        if (column == Name || column == Operator || column == Applied)
            return text(index);
        return figure(layers, column).value_or(column == Harm ? -1 : HUGE_VAL);
    case csvRole:
        return csvValue(index);
    case FilterRole:
        return layers.size() > 1 ? QString() : filterText(layers.front());
    case BarRole:
        if (column < Quality)
            return 0.0;
        return std::clamp(figure(layers, column).value_or(0) / (column == Harm ? 1 : fullBarDb),
                          0.0, 1.0);
    case OutdatedRole:
        return column == Harm ? m_results.isHarmOutdated()
                              : !m_results.layer(layers.back()).isFresh;
    default:
        return {};
    }
}

QVariant LayerTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{"#",          tr("Layer"),   tr("Op"),     tr("Size") + "  ",
                           tr("Scheme"), tr("Weights"), tr("Inputs"), tr("Harm")}
            .at(section);
    if (role == csvRole && section == Size)
        return tr("Size (bytes)");
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (section == Size ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    if (section < Quality)
        return {};
    if (role == csvRole)
        return QStringList{tr("SQNR (dB)"), tr("Input SQNR (dB)"), tr("Harm (%)")}.at(section
                                                                                      - Quality);
    if (role != Qt::ToolTipRole)
        return {};
    return asToolTip(QStringList{
        tr("The signal-to-quantization-noise ratio (SQNR) of the layer's weights under its "
           "scheme. Higher is better; each bit gives about 6 dB."),
        tr("The SQNR of the activations that the layer reads, under its scheme."),
        tr("The predicted share of the harm to the model's answers that the layer's quantizers do")}
                         .at(section - Quality));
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
    const std::vector<std::size_t> own = layersAt(index);
    const std::vector<std::size_t>& selection = m_document.selection();
    m_document.setLayersQuantized(std::ranges::includes(selection, own) ? selection : own,
                                  value.toInt() == Qt::Checked);
    return true;
}

} // namespace quantscope
