#include "ui/pages/layer_table.h"

#include "engine/plan/layer_patterns.h"
#include "ui/pages/layer_table_model.h"
#include "ui/widgets/airy_rows.h"
#include "ui/widgets/saving.h"
#include "ui/widgets/text_question.h"
#include "viewers/kit/words.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <QTreeView>

#include <map>

namespace quantscope {
namespace {

using Columns = LayerTableModel;

LayerRows::Row::Kind kindAt(const QModelIndex& index)
{
    return static_cast<LayerRows::Row::Kind>(index.data(Columns::KindRole).toInt());
}

/// Draws a bar behind each figure.
class LayerDelegate : public AiryRows {
public:
    using AiryRows::AiryRows;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        const double share = index.data(Columns::BarRole).toDouble();
        if (share <= 0)
            return;
        QColor color = index.column() == Columns::Harm ? gradeColor(2, option.palette)
                                                       : option.palette.color(QPalette::Link);
        if (option.state.testFlag(QStyle::State_Selected))
            color = option.palette.color(QPalette::HighlightedText);
        QRect bar = option.rect.adjusted(0, 3, -4, -3);
        painter->fillRect(bar, withAlpha(color, 14));
        bar.setWidth(qRound(share * bar.width()));
        painter->fillRect(bar,
                          withAlpha(color, index.data(Columns::OutdatedRole).toBool() ? 20 : 62));
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        const int column = index.column();
        // Long names from a model differ at their ends.
        option->textElideMode = column == Columns::Name ? Qt::ElideLeft : Qt::ElideRight;
        if (column == Columns::Size)
            option->text += "  ";
        if (column == Columns::Name && kindAt(index) == LayerRows::Row::Kind::Group)
            option->font.setWeight(QFont::DemiBold);
        option->font.setItalic(column == Columns::Harm); // As is every predicted figure.
        if (column >= Columns::Quality && index.data(Columns::OutdatedRole).toBool())
            option->palette.setColor(QPalette::Text, inkColor(option->palette, 0.4));
        else if (column < Columns::Quality
                 && (column != Columns::Name || kindAt(index) == LayerRows::Row::Kind::Quantizer))
            option->palette.setColor(QPalette::Text, inkColor(option->palette, 0.68));
    }
};

} // namespace

LayerTable::LayerTable(Document& document, const LiveResults& results, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_filter(new QLineEdit)
    , m_grouping(new QComboBox)
    , m_model(new LayerTableModel(document, results, this))
    , m_proxy(new QSortFilterProxyModel(this))
    , m_view(new QTreeView)
{
    m_proxy->setSourceModel(m_model);
    m_proxy->setRecursiveFilteringEnabled(true);
    m_proxy->setSortRole(Columns::SortRole);
    m_proxy->setFilterRole(Columns::FilterRole);
    m_filter->setObjectName("layerFilter");
    m_filter->setPlaceholderText(tr("Filter by name, weight or operator"));
    m_filter->setAccessibleName(tr("Filter layers"));
    m_filter->setClearButtonEnabled(true);
    connect(m_filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        // Names are full of brackets and slashes, so only * and ? are special.
        const QString pattern =
            QRegularExpression::escape(text.trimmed()).replace("\\*", ".*").replace("\\?", ".");
        const QRegularExpression filter(pattern, QRegularExpression::CaseInsensitiveOption);
        m_filtering = true;
        m_model->setFilter(filter);
        m_proxy->setFilterRegularExpression(filter);
        if (!pattern.isEmpty())
            expandGroups();
        m_filtering = false;
        showCurrent();
    });
    m_grouping->setObjectName("grouping");
    m_grouping->setAccessibleName(tr("Grouping of the layers"));
    m_grouping->addItems({tr("By module"), tr("By role"), tr("No groups")});
    connect(m_grouping, &QComboBox::activated, this, &LayerTable::regroup);
    setUpView();
    addSelectionActions();

    auto* top = new QHBoxLayout;
    top->addWidget(m_filter, 1);
    top->addWidget(m_grouping);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(top);
    layout->addWidget(m_view);

    connect(m_view, &QTreeView::expanded, this,
            [this](const QModelIndex& row) { m_model->noteOpened(m_proxy->mapToSource(row)); });
    connect(&document, &Document::modelChanged, this, &LayerTable::startOver);
    connect(&document, &Document::workspaceChanged, this, &LayerTable::fitColumns);
    connect(&document, &Document::selectionChanged, this, &LayerTable::showSelection);
    connect(&document, &Document::currentLayerChanged, this, [this] {
        if (!m_choosing)
            showCurrent();
    });
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &LayerTable::publishSelection);
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& current) {
                const QScopedValueRollback choosing(m_choosing, true);
                if (!current.isValid() || m_filtering)
                    return;
                const QModelIndex row = m_proxy->mapToSource(current);
                if (const std::vector<std::size_t> layers = m_model->layersAt(row); !layers.empty())
                    m_document.setCurrent({layers.front(), m_model->quantizerAt(row)});
            });
}

void LayerTable::setUpView()
{
    m_view->setObjectName("layers");
    m_view->setMinimumWidth(340);
    m_view->setAccessibleName(tr("Layers"));
    m_view->setModel(m_proxy);
    m_view->setItemDelegate(new LayerDelegate(this));
    m_view->setTreePosition(Columns::Name);
    m_view->setIndentation(12);
    m_view->setUniformRowHeights(true);
    m_view->setAlternatingRowColors(true);
    m_view->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_view->setSortingEnabled(true);
    m_view->sortByColumn(Columns::Number, Qt::AscendingOrder);
    m_view->installEventFilter(this);

    QHeaderView* header = m_view->header();
    header->setStretchLastSection(false);
    header->setSectionsMovable(false);
    header->setSectionResizeMode(Columns::Name, QHeaderView::Stretch);
    header->setContextMenuPolicy(Qt::ActionsContextMenu);
    for (int column = Columns::Operator; column < Columns::ColumnCount; ++column) {
        QAction* action = header->addAction(
            m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        action->setCheckable(true);
        connect(action, &QAction::triggered, this, [this, column](bool isShown) {
            m_chosenColumns[column] = isShown;
            fitColumns();
        });
    }
}

/// Columns come in the order of their use, for as long as they leave the names enough room.
void LayerTable::fitColumns()
{
    int room = m_view->width() - m_view->columnWidth(Columns::Number)
        - (26 * fontMetrics().averageCharWidth());
    const bool isWide = room > 50 * fontMetrics().averageCharWidth();
    for (const auto& [column, sample] :
         {std::pair(Columns::Applied, isWide ? "int8:channel:reduced" : "int16:channel"),
          {Columns::Quality, "00.0 dB "},
          {Columns::Harm, "(<0.1%) "},
          {Columns::Size, "00.0 MB "},
          {Columns::Operator, "00 layers"}}) {
        const int width = fontMetrics().horizontalAdvance(sample) + 10;
        bool isShown = column >= Columns::Applied || width <= room;
        if (column == Columns::Harm)
            isShown = m_document.isOpen() && m_document.workspace().canPredict();
        isShown = m_chosenColumns.contains(column) ? m_chosenColumns[column] : isShown;
        m_view->setColumnHidden(column, !isShown);
        m_view->setColumnWidth(column, width);
        m_view->header()->actions().at(column - Columns::Operator)->setChecked(isShown);
        room -= isShown ? width : 0;
    }
}

QList<QAction*> LayerTable::layerActions() const
{
    return m_view->actions();
}

void LayerTable::select(const std::string& pattern)
{
    const std::vector<std::size_t> layers =
        LayerPatterns(m_document.workspace().model().layers()).match(pattern);
    m_filter->clear();
    m_document.setCurrentLayer(layers.front());
    m_document.setSelection(layers);
    m_view->setFocus();
}

void LayerTable::showSelection()
{
    if (m_choosing)
        return;
    QItemSelection chosen;
    for (const std::size_t layer : m_document.selection()) {
        const QModelIndex row = m_proxy->mapFromSource(m_model->indexOf({layer}));
        if (!row.isValid())
            continue;
        const bool follows = !chosen.isEmpty() && chosen.back().parent() == row.parent()
            && chosen.back().bottom() == row.row() - 1;
        chosen.select(follows ? QModelIndex(chosen.takeLast().topLeft()) : row,
                      row.siblingAtColumn(Columns::ColumnCount - 1));
    }
    const QScopedValueRollback following(m_following, true);
    m_view->selectionModel()->select(chosen, QItemSelectionModel::ClearAndSelect);
}

void LayerTable::addSelectionActions()
{
    QAction* byPattern =
        m_view->addAction(tr("Select by &Pattern…"), tr("Ctrl+Shift+F"), this, [this] {
            askForText(this, tr("Select Layers"),
                       tr("A layer, a weight, a pattern such as *attention*, or an operator such "
                          "as op:Conv:"),
                       "*", [this](const QString& text) { select(text.trimmed().toStdString()); });
        });
    byPattern->setObjectName("selectByPattern");
    auto* operators = new QMenu(tr("Select by &Operator"), this);
    operators->setObjectName("selectByOperator");
    m_view->addAction(operators->menuAction());
    connect(&m_document, &Document::modelChanged, operators, [this, operators] {
        std::map<std::string, int> counts;
        for (const Layer& layer : m_document.layers())
            ++counts[layer.op];
        operators->clear();
        for (const auto& [op, count] : counts)
            operators->addAction(
                QString("%1 (%2)").arg(toQString(op).replace("&", "&&"), QString::number(count)),
                this,
                [this, pattern = "op:" + op] { m_document.attempt([&] { select(pattern); }); });
    });
    for (const bool quantized : {true, false}) {
        auto* action = new QAction(quantized ? tr("&Quantize the Selected Layers")
                                             : tr("&Leave the Selected Layers in Float"),
                                   this);
        connect(action, &QAction::triggered, this, [this, quantized] {
            m_document.setLayersQuantized(m_document.selection(), quantized);
        });
        m_view->addAction(action);
    }
    offerAsCsv(*m_view, tr("Save the Layer &Table as CSV…"), m_document);
}

void LayerTable::focusFilter()
{
    m_filter->setFocus();
    m_filter->selectAll();
}

bool LayerTable::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        fitColumns();
    // The space bar ticks the row, whichever of its cells was clicked last.
    if (event->type() == QEvent::KeyPress
        && static_cast<QKeyEvent*>(event)->key() == Qt::Key_Space) {
        const QModelIndex tick = m_view->currentIndex().siblingAtColumn(Columns::Number);
        const bool ticked = tick.data(Qt::CheckStateRole).toInt() == Qt::Checked;
        m_proxy->setData(tick, ticked ? Qt::Unchecked : Qt::Checked, Qt::CheckStateRole);
        return true;
    }
    return QWidget::eventFilter(watched, event);
}

void LayerTable::startOver()
{
    // A short list is clearer without groups.
    constexpr std::size_t mostLayersUngrouped = 20;
    m_grouping->setCurrentIndex(static_cast<int>(m_document.layers().size() > mostLayersUngrouped
                                                     ? Columns::Grouping::ByModule
                                                     : Columns::Grouping::None));
    constexpr int byPart = static_cast<int>(Columns::Grouping::ByPart);
    m_grouping->removeItem(byPart);
    if (m_document.isOpen() && m_document.workspace().model().seq2seq() != nullptr) {
        m_grouping->addItem(tr("By part"));
        m_grouping->setCurrentIndex(byPart);
    }
    m_model->setFilter({});
    regroup();
    m_filter->clear();
    m_view->setColumnWidth(Columns::Number,
                           fontMetrics().horizontalAdvance(
                               QString(QString::number(m_document.layers().size()).size(), '0'))
                               + 31);
    fitColumns();
    m_view->setFocus();
}

void LayerTable::regroup()
{
    constexpr std::size_t mostLayersUnfolded = 40;
    m_model->setGrouping(static_cast<Columns::Grouping>(m_grouping->currentIndex()));
    if (m_document.layers().size() <= mostLayersUnfolded || !m_filter->text().isEmpty())
        expandGroups();
    showCurrent();
    m_view->expand(
        m_proxy->mapFromSource(m_model->indexOf({m_document.currentLayer().value_or(0)})));
}

void LayerTable::expandGroups()
{
    for (int row = 0; row < m_proxy->rowCount(); ++row) {
        if (const QModelIndex top = m_proxy->index(row, 0);
            kindAt(top) == LayerRows::Row::Kind::Group)
            m_view->expand(top);
    }
}

void LayerTable::showCurrent()
{
    const QModelIndex row = m_proxy->mapFromSource(
        m_model->indexOf({m_document.currentLayer().value_or(0), m_document.currentQuantizer()}));
    if (m_view->selectionModel()->isSelected(row))
        m_view->selectionModel()->setCurrentIndex(row, QItemSelectionModel::NoUpdate);
    else
        m_view->selectionModel()->setCurrentIndex(
            row, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    m_view->scrollTo(row);
}

void LayerTable::publishSelection()
{
    if (m_following)
        return;
    std::set<std::size_t> layers;
    for (const QItemSelectionRange& range : m_view->selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row) {
            for (const std::size_t layer :
                 m_model->layersAt(m_proxy->mapToSource(m_proxy->index(row, 0, range.parent()))))
                layers.insert(layer);
        }
    }
    const QScopedValueRollback choosing(m_choosing, true);
    m_document.setSelection({layers.begin(), layers.end()});
}

} // namespace quantscope
