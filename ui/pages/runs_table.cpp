#include "ui/pages/runs_table.h"

#include "engine/report/run_text.h"
#include "ui/shell/outcome_strip.h"
#include "ui/widgets/airy_rows.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

#include <QHeaderView>
#include <QStandardItemModel>

namespace quantscope {
namespace {

QStandardItem* runCell(const QString& text, const QVariant& order = {})
{
    auto* item = new QStandardItem(text);
    item->setData(order.isValid() ? order : text, Qt::UserRole);
    item->setToolTip(asToolTip(text));
    return item;
}

QStandardItem* runCell(const RecipeRun& run, Figure figure)
{
    const bool isKnown = run.figures.contains(figure);
    QStandardItem* item = runCell(toQString(describeFigure(run, figure)),
                                  isKnown ? run.figures.at(figure) : -HUGE_VAL);
    item->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    if (isKnown)
        item->setData(QString::number(run.figures.at(figure), 'g', 12), csvRole);
    return item;
}

} // namespace

RunsTable::RunsTable(const Document& document, QWidget* parent)
    : QTreeView(parent)
    , m_document(document)
    , m_model(new QStandardItemModel(this))
{
    m_model->setHorizontalHeaderLabels({"#", tr("Name"), tr("Quality"), tr("Task"), tr("SQNR"),
                                        tr("Size"), tr("Speed"), tr("From"), tr("Measured on")});
    for (const auto& [column, title] : {std::pair(Sqnr, tr("SQNR (dB)")),
                                        {Size, tr("Size (bytes)")},
                                        {Speed, tr("Speed (times float's)")}}) {
        m_model->setHeaderData(column, Qt::Horizontal, title, csvRole);
        m_model->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    }
    m_model->horizontalHeaderItem(Speed)->setToolTip(tr("As a multiple of the float model's"));
    m_model->horizontalHeaderItem(Origin)->setTextAlignment(Qt::AlignCenter);
    m_model->setSortRole(Qt::UserRole);
    setModel(m_model);
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setItemDelegate(new AiryRows(this));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setEditTriggers(NoEditTriggers);
    setSelectionMode(ExtendedSelection);
    setSortingEnabled(true);
    sortByColumn(Number, Qt::AscendingOrder);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(Name, QHeaderView::Stretch);
    header()->setSortIndicatorShown(
        false); // Room for it in each column would be taken from the names.
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &RunsTable::choiceChanged);
}

void RunsTable::fill(int current)
{
    const QSignalBlocker silence(this);
    const std::vector<int> before = chosen();
    const std::vector<RecipeRun>& runs = m_document.runs().runs;
    m_model->setRowCount(static_cast<int>(runs.size()));
    QSignalBlocker perCell(m_model); // Sorting tells the view of them all at once.
    for (int row = 0; const RecipeRun& run : runs) {
        const Workspace& workspace = m_document.workspace();
        const QStringList origins{tr("by hand"), tr("search"), tr("file")};
        const std::array cells{
            runCell(QString::number(run.number), run.number),
            runCell(toQString(run.name) + (run.number == current ? tr("  (current)") : "")),
            runCell(run.quality ? gradeText(*run.quality) : "",
                    static_cast<int>(run.quality.value_or(Grade::Poor))),
            runCell(toQString(run.headline)),
            runCell(run, Figure::Sqnr),
            runCell(run, Figure::Size),
            runCell(run, Figure::Speed),
            runCell(origins.at(static_cast<int>(run.origin))),
            runCell(toQString(describeSamples(run, workspace)))};
        QFont weighted = font();
        weighted.setWeight(run.number == current ? QFont::DemiBold : QFont::Normal);
        cells[Origin]->setTextAlignment(Qt::AlignCenter);
        cells[Name]->setFont(weighted);
        cells[Name]->setData(toQString(run.name), csvRole);
        for (int column = 0; QStandardItem* cell : cells) {
            // This grey suits both themes.
            if (workspace.canEvaluate() && run.data != workspace.dataFingerprint())
                cell->setForeground(QColor(Qt::darkGray));
            m_model->setItem(row, column++, cell);
        }
        ++row;
    }
    perCell.unblock();
    m_model->sort(header()->sortIndicatorSection(), header()->sortIndicatorOrder());
    clearSelection();
    setAutoScroll(false);
    for (const int number : before)
        choose(number, true);
    setAutoScroll(true);
}

std::vector<int> RunsTable::chosen() const
{
    std::vector<int> numbers;
    for (const QModelIndex& row : selectionModel()->selectedRows())
        numbers.push_back(row.data(Qt::UserRole).toInt());
    std::ranges::sort(numbers);
    return numbers;
}

void RunsTable::choose(int number, bool adds)
{
    for (const QStandardItem* item : m_model->findItems(QString::number(number)))
        selectionModel()->setCurrentIndex(
            item->index(),
            QItemSelectionModel::Rows
                | (adds ? QItemSelectionModel::Toggle : QItemSelectionModel::ClearAndSelect));
}

} // namespace quantscope
