#include "ui/pages/rules_model.h"

#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

namespace quantscope {

RulesModel::RulesModel(Document& document, QObject* parent)
    : QAbstractTableModel(parent)
    , m_document(document)
{
    connect(&document, &Document::modelChanged, this,
            [this] { m_patterns.emplace(m_document.workspace().model().layers()); });
    for (const auto signal :
         {&Document::modelChanged, &Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, &RulesModel::follow);
}

void RulesModel::follow()
{
    const int rows = static_cast<int>(m_document.recipe().rules.size()) + 1;
    if (rows == m_rows) {
        emit dataChanged(index(0, 0), index(rows - 1, ColumnCount - 1));
    } else {
        beginResetModel();
        m_rows = rows;
        endResetModel();
    }
    emit problemChanged({});
}

int RulesModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : m_rows;
}

int RulesModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QString RulesModel::text(int row, int column) const
{
    const LayerSchemes defaults = defaultSchemes(m_document.recipe(), m_document.hasData());
    const Rule rule = row == 0
        ? Rule{{}, defaults.weights, defaults.activations, m_document.recipe().form}
        : m_document.recipe().rules.at(row - 1);
    switch (column) {
    case Match:
        return row == 0 ? tr("all layers") : toQString(rule.match);
    case Weights:
        return rule.weights ? toQString(toString(*rule.weights, Role::Weight)) : QString();
    case Activations:
        return rule.activations ? toQString(toString(*rule.activations, Role::Activation))
                                : QString();
    case LayerForm:
        return rule.form ? toQString(nameOf(*rule.form)) : QString();
    default:
        return QString::number(row == 0 || !m_patterns ? m_document.layers().size()
                                                       : m_patterns->match(rule.match).size());
    }
}

QVariant RulesModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid() || std::cmp_greater(index.row(), m_document.recipe().rules.size()))
        return {};
    const QString plain = text(index.row(), index.column());
    if (role == Qt::DisplayRole && index.column() == Match && index.row() > 0)
        return withLayerName(plain);
    if (role == Qt::DisplayRole || role == Qt::EditRole || role == csvRole)
        return plain;
    return role == Qt::ToolTipRole ? asToolTip(plain) : QVariant();
}

/// A layer whose id is only a number goes by another name everywhere else.
QString RulesModel::withLayerName(const QString& pattern) const
{
    bool isNumber = false;
    pattern.toULongLong(&isNumber);
    const std::vector<std::size_t> layers = isNumber && m_patterns
        ? m_patterns->match(pattern.toStdString())
        : std::vector<std::size_t>();
    const QString name = layers.size() == 1 ? m_document.titleOf({layers.front()}) : pattern;
    return name == pattern ? pattern : QString("%1 (%2)").arg(pattern, name);
}

QVariant RulesModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{tr("Match"), tr("Weights"), tr("Activations"), tr("Form"), tr("Layers")}
            .at(section);
    if (role == Qt::ToolTipRole && section == LayerForm)
        return asToolTip(
            tr("qdq, qoperator, nbits or storage, or nothing to keep what the rows above give."));
    if (role == Qt::ToolTipRole)
        return asToolTip(section == Match || section == Count
                             ? tr("A layer, a weight, a pattern with * or an operator such as "
                                  "op:Conv. The last rule that matches a layer wins.")
                             : tr("A scheme such as int4:block32, none for float, or nothing to "
                                  "keep what the rows above give."));
    return {};
}

Qt::ItemFlags RulesModel::flags(const QModelIndex& index) const
{
    return QAbstractTableModel::flags(index).setFlag(
        Qt::ItemIsEditable,
        index.isValid() && index.column() != Count && (index.row() > 0 || index.column() != Match));
}

bool RulesModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable))
        return false;
    if (value == data(index, role))
        return true;
    const std::string typed = value.toString().trimmed().toStdString();
    Recipe recipe = m_document.recipe();
    try {
        Rule defaults{{}, recipe.weights, recipe.activations, recipe.form};
        Rule& rule = index.row() == 0 ? defaults : recipe.rules.at(index.row() - 1);
        const bool isWeights = index.column() == Weights;
        if (index.column() == Match)
            rule.match = typed;
        else if (index.column() == LayerForm)
            rule.form = typed.empty() ? std::nullopt : std::optional(parseForm(typed));
        else
            (isWeights ? rule.weights : rule.activations) = typed.empty()
                ? std::nullopt
                : std::optional(parseScheme(typed, isWeights ? Role::Weight : Role::Activation));
        if (index.row() > 0 && !rule.weights && !rule.activations && !rule.form)
            throw badInput(tr("A rule needs a scheme for weights or for activations, or a form.")
                               .toStdString());
        recipe.weights = defaults.weights.value_or(usualWeights(recipe.target));
        recipe.activations = defaults.activations;
        recipe.form = defaults.form.value_or(Recipe().form);
        if (const std::optional<std::string> lack =
                whyNoForm(recipe.target, rule.form.value_or(recipe.form)))
            throw badInput(*lack);
        m_document.setRecipe(recipe, tr("Edit Rule"));
        return true;
    } catch (const Error& error) {
        emit problemChanged(QString::fromUtf8(error.what()));
        return false;
    }
}

} // namespace quantscope
