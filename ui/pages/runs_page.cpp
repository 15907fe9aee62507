#include "ui/pages/runs_page.h"

#include "engine/report/run_text.h"
#include "ui/pages/runs_table.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/airy_rows.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "ui/widgets/text_question.h"
#include "viewers/kit/legend.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"
#include "viewers/model/run_plots.h"

#include <QApplication>
#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QTreeWidget>

namespace quantscope {

RunsPage::RunsPage(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_table(new RunsTable(document))
    , m_xAxis(new QComboBox)
    , m_yAxis(new QComboBox)
    , m_tradeOff(new PlotView)
    , m_errorFrame(new PlotFrame(tr("Error by layer")))
    , m_errors(new PlotView)
    , m_differences(new QTreeWidget)
    , m_byLayer(
          [](const RecipeKey& key, const Job& job, const auto&) {
              RecipeRun run = runOf(*key.workspace, key.recipe);
              run.adopt(sqnrByLayer(*key.workspace, key.recipe, job));
              return run;
          },
          [this](std::size_t place, std::size_t) {
              const auto& all = m_byLayer.all();
              if (place < all.size() && all[place].isFresh && all[place].value)
                  m_document.recordRun(all[place].value.value_or(RecipeRun()));
              redrawSoon();
          })
{
    m_byLayer.setWatched(false);
    addActions();
    arrange();
    m_redraw.setSingleShot(true);
    connect(&m_redraw, &QTimer::timeout, this, &RunsPage::draw);
    for (const auto signal :
         {&Document::runsChanged, &Document::recipeChanged, &Document::workspaceChanged})
        connect(&document, signal, this, &RunsPage::redrawSoon);
    connect(&document, &Document::runsChanged, this, [this] {
        // A run that is gone must not come back with its error by layer.
        if (compared().size() < m_byLayer.all().size())
            m_byLayer.want({});
    });
    connect(&document, &Document::modelChanged, this, [this] {
        m_isAxisChosen = false;
        m_byLayer.want({});
        const QSignalBlocker silence(m_table);
        m_table->clearSelection();
    });
    connect(m_table, &RunsTable::choiceChanged, this, &RunsPage::showChoice);
    connect(m_table, &QTreeView::activated, findChild<QAction*>("restoreRun"), &QAction::trigger);
    connect(m_tradeOff, &PlotView::pointPicked, this, [this](std::size_t point) {
        m_table->choose(m_plotted.at(point),
                        QApplication::keyboardModifiers().testFlag(Qt::ControlModifier));
    });
    connect(m_errors, &PlotView::picked, this, [this](std::size_t number) {
        if (number >= 1 && number <= m_document.layers().size())
            m_document.setCurrentLayer(number - 1);
    });
    for (const PlotView* plot : {m_tradeOff, m_errors})
        connect(plot, &PlotView::dataRequested, this, &RunsPage::dataRequested);
    for (const QComboBox* axis : {m_xAxis, m_yAxis})
        connect(axis, &QComboBox::activated, this, [this] {
            m_isAxisChosen = true;
            drawTradeOff();
        });
}

void RunsPage::addActions()
{
    const auto add = [this](const char* name, const QString& text, const QKeySequence& key,
                            const std::function<void(const RecipeRun&)>& step) {
        QAction* action = m_table->addAction(text, key, this, [this, step] {
            if (const std::vector<RecipeRun> runs = compared(); !runs.empty())
                step(runs.front());
        });
        action->setObjectName(name);
        action->setShortcutContext(Qt::WidgetShortcut);
    };
    add("nameRun", tr("Name…"), Qt::Key_F2, [this](const RecipeRun& run) {
        askForText(this, tr("Name the Run"), tr("A name for run #%1:").arg(run.number),
                   QString::fromStdString(run.name),
                   [this, number = run.number](const QString& text) {
                       m_document.renameRun(number, text.trimmed().toStdString());
                   });
    });
    add("restoreRun", tr("Restore"), {}, [this](const RecipeRun& run) { restore(run); });
    add("exportRun", tr("Export…"), {},
        [this](const RecipeRun& run) { emit exportRequested(run); });
    add("removeRuns", tr("Remove"), QKeySequence::Delete,
        [this](const RecipeRun&) { m_document.removeRuns(m_table->chosen()); });
}

void RunsPage::arrange()
{
    m_tradeOff->setObjectName("tradeOffPlot");
    m_errors->setObjectName("errorByLayer");
    m_xAxis->setObjectName("xAxis");
    m_xAxis->setAccessibleName(tr("Horizontal axis"));
    m_xAxis->addItem(tr("against speed"), static_cast<int>(Figure::Speed));
    m_xAxis->addItem(tr("against size"), static_cast<int>(Figure::Size));
    m_yAxis->setObjectName("yAxis");
    m_yAxis->setAccessibleName(tr("Vertical axis"));
    m_yAxis->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* frame = new PlotFrame(tr("Trade-off"));
    frame->header()->addWidget(m_yAxis);
    frame->header()->addWidget(m_xAxis);
    frame->row()->addWidget(m_tradeOff);
    m_errorFrame->header()->addStrut(m_xAxis->sizeHint().height());
    m_errorFrame->title()->setToolTip(tr("The RMS error of each layer's result in the whole "
                                         "quantized model, as a share of its RMS."));
    m_errorFrame->row()->addWidget(m_errors);
    auto* plots = new QHBoxLayout;
    plots->addWidget(frame, 1);
    plots->addWidget(m_errorFrame, 1);

    auto* buttons = new QHBoxLayout;
    buttons->addWidget(
        yielding(quiet(plainLabel(tr("Select two to four runs to compare them. Hollow points are "
                                     "from a search's held-out samples.")))),
        1);
    for (QAction* action : m_table->actions())
        buttons->addWidget(buttonFor(action, action->text()));
    offerAsCsv(*m_table, tr("Save as CSV…"), m_document);

    m_differences->setObjectName("differences");
    m_differences->setAccessibleName(tr("Differences between the selected runs"));
    m_differences->setItemDelegate(new AiryRows(this));
    m_differences->setRootIsDecorated(false);
    m_differences->setAlternatingRowColors(true);
    m_differences->header()->setSectionResizeMode(QHeaderView::Stretch);
    m_differences->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_differences->hide();
    offerAsCsv(*m_differences, tr("Save as CSV…"), m_document);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(plots, 5);
    layout->addLayout(buttons);
    for (QTreeView* table : std::initializer_list<QTreeView*>{m_table, m_differences}) {
        table->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
        layout->addWidget(table, table == m_table ? 4 : 3);
    }
}

bool RunsPage::isOnPresentData(const RecipeRun& run) const
{
    return !m_document.workspace().canEvaluate()
        || run.data == m_document.workspace().dataFingerprint();
}

int RunsPage::currentNumber() const
{
    int latest = 0;
    for (const RecipeRun& run : m_document.runs().runs) {
        if (run.file.empty() && run.recipe == m_document.recipe() && isOnPresentData(run))
            latest = run.number;
    }
    return latest;
}

std::vector<RecipeRun> RunsPage::compared() const
{
    std::vector<int> numbers = m_table->chosen();
    if (numbers.empty())
        numbers = {currentNumber()};
    std::vector<RecipeRun> runs;
    for (const int number : numbers) {
        if (const RecipeRun* run = m_document.runs().find(number);
            run != nullptr && runs.size() < mostCompared)
            runs.push_back(*run);
    }
    return runs;
}

void RunsPage::restore(const RecipeRun& run)
{
    if (run.file.empty())
        m_document.attempt([&] { m_document.setRecipe(run.recipe, tr("Restore Run")); });
    else
        m_document.setAudited(run.file);
}

void RunsPage::redrawSoon()
{
    if (isVisible() && !m_redraw.isActive())
        m_redraw.start(0);
}

void RunsPage::draw()
{
    if (!m_document.isOpen())
        return;
    m_table->fill(currentNumber());
    offerAxes();
    showChoice();
}

/// Until the user chooses, it shows the figure that the goal or the verdict goes by.
void RunsPage::offerAxes()
{
    const RunLog& log = m_document.runs();
    const auto isKnown = [&log](Figure figure) {
        return std::ranges::any_of(
            log.runs, [figure](const RecipeRun& run) { return run.figures.contains(figure); });
    };
    Figure usual = leadingFigureOf(log.runs.empty() ? TaskKind::None : log.runs.back().task).first;
    std::set<double> values;
    for (const RecipeRun& run : log.runs) {
        if (run.figures.contains(usual))
            values.insert(run.figures.at(usual));
    }
    if (values.size() < 2) // It would not tell the runs apart.
        usual = Figure::Sqnr;
    const QVariant before = m_yAxis->currentData();
    m_yAxis->clear();
    for (const FigureInfo& info : allFigures()) {
        const Figure figure = info.figure;
        if (!info.isOfQuality())
            continue;
        if (figure == Figure::Sqnr || isKnown(figure))
            m_yAxis->addItem(axisName(figure), static_cast<int>(figure));
        usual = log.goals.contains(figure) ? figure : usual;
    }
    m_yAxis->setCurrentIndex(
        std::max(m_yAxis->findData(m_isAxisChosen ? before : static_cast<int>(usual)), 0));
    if (!m_isAxisChosen)
        m_xAxis->setCurrentIndex(isKnown(Figure::Speed) && !log.goals.contains(Figure::Size) ? 0
                                                                                             : 1);
}

void RunsPage::drawTradeOff()
{
    TradeOffView view{static_cast<Figure>(m_xAxis->currentData().toInt()),
                      static_cast<Figure>(m_yAxis->currentData().toInt()),
                      m_document.workspace().model().bytesOnDisk(),
                      m_document.runs().goals,
                      currentNumber(),
                      m_table->chosen()};
    view.chosen.resize(std::min(view.chosen.size(), mostCompared));
    std::vector<RecipeRun> runs = m_document.runs().runs;
    std::erase_if(
        runs, [&](const RecipeRun& run) { return !isPlotted(run, view) || !isOnPresentData(run); });
    m_plotted.resize(runs.size());
    std::ranges::transform(runs, m_plotted.begin(), &RecipeRun::number);

    PlotData plot = tradeOffPlot(runs, view);
    plot.offersData =
        runs.empty() && !m_document.workspace().canEvaluate() && !m_document.isCheckpoint();
    if (runs.empty())
        plot.placeholder = plot.offersData ? tr("Measuring quality needs data.")
                                           : tr("No run has both figures yet.");
    m_tradeOff->setPlot(std::move(plot));
    m_tradeOff->setZoom({});
}

void RunsPage::showChoice()
{
    const std::vector<RecipeRun> runs = compared();
    for (QAction* action : m_table->actions().first(3))
        action->setEnabled(runs.size() == 1
                           && (action->objectName() != "exportRun" || runs.front().file.empty()));
    findChild<QAction*>("removeRuns")->setEnabled(!m_table->chosen().empty());
    drawTradeOff();
    showDifferences(runs);

    std::vector<RecipeKey> missing;
    std::vector<Legend::Entry> entries;
    for (const RecipeRun& run : runs) {
        entries.push_back({static_cast<int>(entries.size()), QString("#%1").arg(run.number)});
        if (run.sqnrByLayer.empty() && run.file.empty() && m_document.workspace().canEvaluate()
            && isOnPresentData(run))
            missing.push_back({m_document.sharedWorkspace(), run.recipe});
    }
    PlotData plot = errorByLayerPlot(runs, briefNames(m_document.layerNames()));
    if (plot.series.empty())
        plot.placeholder = missing.empty()
            ? tr("Select runs that were measured on the present data.")
            : tr("Comparing the layers…");
    m_byLayer.want(std::move(missing));
    if (const Live<RecipeRun>& first = m_byLayer.only();
        first.isFresh && !first.problem.isEmpty() && plot.series.empty())
        plot.placeholder = first.problem;
    m_errorFrame->legend()->setEntries(std::move(entries));
    m_errors->setPlot(std::move(plot));
}

void RunsPage::showDifferences(const std::vector<RecipeRun>& runs)
{
    m_differences->setVisible(runs.size() > 1);
    m_differences->clear();
    if (runs.size() < 2)
        return;
    QStringList titles{tr("What differs")};
    for (const RecipeRun& run : runs)
        titles << QString("#%1 %2").arg(QString::number(run.number), toQString(run.name));
    m_differences->setColumnCount(static_cast<int>(titles.size()));
    m_differences->setHeaderLabels(titles);
    std::vector<RunDifference> rows;
    try {
        rows = differencesBetween(runs, m_document.workspace());
    } catch (const Error& error) {
        rows = {{error.what()}}; // A run of an earlier model may name layers that are gone.
    }
    if (rows.empty())
        rows = {{tr("Their recipes are alike.").toStdString()}};
    for (const auto& [subject, values] : rows) {
        QStringList cells{toQString(subject)};
        for (const std::string& value : values)
            cells << toQString(value);
        auto* item = new QTreeWidgetItem(m_differences, cells);
        for (int column = 0; column < cells.size(); ++column)
            item->setToolTip(column, asToolTip(cells[column]));
    }
}

void RunsPage::resetZoom()
{
    for (PlotView* plot : {m_tradeOff, m_errors})
        plot->setZoom({});
}

void RunsPage::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    m_byLayer.setWatched(true);
    redrawSoon();
}

void RunsPage::hideEvent(QHideEvent* event)
{
    QWidget::hideEvent(event);
    m_byLayer.setWatched(false);
}

} // namespace quantscope
