#include "ui/pages/layer_table.h"

#include "engine/plan/layer_patterns.h"
#include "ui/pages/layer_table_model.h"
#include "ui/widgets/saving.h"
#include "ui/widgets/text_question.h"
#include "viewers/kit/words.h"

#include <QAction>
#include <QBoxLayout>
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

/// Gives the rows some air, and draws a bar behind each SQNR.
class LayerDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option,
                                 const QModelIndex& index) const override
    {
        return {QStyledItemDelegate::sizeHint(option, index).width(),
                option.fontMetrics.height() + 9};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        const double share = index.data(Columns::BarRole).toDouble();
        if (index.column() != Columns::Quality || share <= 0)
            return;
        const QColor color = option.palette.color(option.state.testFlag(QStyle::State_Selected)
                                                      ? QPalette::HighlightedText
                                                      : QPalette::Link);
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
        if (column == Columns::Quality && index.data(Columns::OutdatedRole).toBool())
            option->palette.setColor(QPalette::Text, inkColor(option->palette, 0.4));
        else if (column != Columns::Name && column != Columns::Quality)
            option->palette.setColor(QPalette::Text, inkColor(option->palette, 0.68));
    }
};

} // namespace

LayerTable::LayerTable(Document& document, const LiveResults& results, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_filter(new QLineEdit)
    , m_proxy(new QSortFilterProxyModel(this))
    , m_view(new QTreeView)
{
    m_proxy->setSourceModel(new LayerTableModel(document, results, this));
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
        m_filtering = true;
        m_proxy->setFilterRegularExpression(
            QRegularExpression(pattern, QRegularExpression::CaseInsensitiveOption));
        m_filtering = false;
        showCurrent();
    });

    m_view->setObjectName("layers");
    m_view->setMinimumWidth(380);
    m_view->setAccessibleName(tr("Layers"));
    m_view->setModel(m_proxy);
    m_view->setItemDelegate(new LayerDelegate(this));
    m_view->setRootIsDecorated(false);
    m_view->setUniformRowHeights(true);
    m_view->setAlternatingRowColors(true);
    m_view->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_view->setSortingEnabled(true);
    m_view->sortByColumn(Columns::Number, Qt::AscendingOrder);
    m_view->header()->setStretchLastSection(false);
    m_view->header()->setSectionsMovable(false);
    m_view->header()->setSectionResizeMode(Columns::Name, QHeaderView::Stretch);
    m_view->installEventFilter(this);
    addSelectionActions();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_filter);
    layout->addWidget(m_view);

    connect(&document, &Document::modelChanged, this, &LayerTable::startOver);
    connect(&document, &Document::currentLayerChanged, this, [this] {
        if (!m_choosing)
            showCurrent();
    });
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &LayerTable::publishSelection);
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& current) {
                const QScopedValueRollback choosing(m_choosing, true);
                if (current.isValid() && !m_filtering)
                    m_document.setCurrentLayer(m_proxy->mapToSource(current).row());
            });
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
    std::vector<int> rows;
    rows.reserve(layers.size());
    for (const std::size_t layer : layers)
        rows.push_back(
            m_proxy->mapFromSource(m_proxy->sourceModel()->index(static_cast<int>(layer), 0))
                .row());
    std::ranges::sort(rows);
    QItemSelection chosen;
    for (const int row : rows) {
        const bool follows = !chosen.isEmpty() && chosen.back().bottom() == row - 1;
        chosen.select(m_proxy->index(follows ? chosen.takeLast().top() : row, 0),
                      m_proxy->index(row, Columns::ColumnCount - 1));
    }
    m_view->setCurrentIndex(chosen.front().topLeft());
    m_view->selectionModel()->select(chosen, QItemSelectionModel::ClearAndSelect);
    m_view->setFocus();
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
    m_filter->clear();
    const auto fit = [this](int column, const QString& sample, int extra) {
        m_view->setColumnWidth(column, fontMetrics().horizontalAdvance(sample) + extra);
    };
    fit(Columns::Number, QString(QString::number(m_proxy->rowCount()).size(), '0'), 31);
    fit(Columns::Operator, "MatMul", 9);
    fit(Columns::Size, "00.0 MB", 16);
    fit(Columns::Applied, "int8:channel", 12);
    fit(Columns::Quality, "00.0 dB", 20);
    showCurrent();
    m_view->setFocus();
}

void LayerTable::showCurrent()
{
    const auto current = static_cast<int>(m_document.currentLayer().value_or(0));
    const QModelIndex row = m_proxy->mapFromSource(m_proxy->sourceModel()->index(current, 0));
    if (!m_view->selectionModel()->isSelected(row))
        m_view->setCurrentIndex(row);
}

void LayerTable::publishSelection()
{
    std::vector<std::size_t> layers;
    for (const QModelIndex& row : m_view->selectionModel()->selectedRows())
        layers.push_back(m_proxy->mapToSource(row).row());
    m_document.setSelection(std::move(layers));
}

} // namespace quantscope
