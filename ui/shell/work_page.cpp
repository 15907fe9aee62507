#include "ui/shell/work_page.h"

#include "ui/pages/accuracy_page.h"
#include "ui/pages/answers_page.h"
#include "ui/pages/compare_page.h"
#include "ui/pages/details_pane.h"
#include "ui/pages/graph_page.h"
#include "ui/pages/layer_table.h"
#include "ui/pages/overview_page.h"
#include "ui/pages/rules_page.h"
#include "ui/pages/runs_page.h"
#include "ui/pages/size_pane.h"
#include "ui/pages/sweep_page.h"
#include "ui/pages/tensors_page.h"
#include "ui/shell/fix_action.h"
#include "ui/shell/warnings_button.h"
#include "ui/widgets/eliding_label.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/tabs.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QMenu>
#include <QSettings>
#include <QTabBar>

namespace quantscope {
namespace {

void split(QSplitter& splitter, QWidget* first, QWidget* second, const QList<int>& sizes)
{
    splitter.addWidget(first);
    splitter.addWidget(second);
    splitter.setChildrenCollapsible(false);
    splitter.setHandleWidth(8);
    splitter.setStretchFactor(sizes[0] > sizes[1] ? 0 : 1, 1);
    splitter.setSizes(sizes);
}

} // namespace

WorkPage::WorkPage(Document& document, LiveResults& results, QWidget* parent)
    : QSplitter(parent)
    , m_document(document)
    , m_results(results)
    , m_pin(new QAction(themedIcon("pin"), tr("P&in This Layer"), this))
    , m_fix(new FixAction(document, results, this))
    , m_table(new LayerTable(document, results))
    , m_size(new SizePane(document, results))
    , m_compare(new ComparePage(document, results, m_pin))
    , m_tensors(new TensorsPage(document, results, m_pin))
    , m_graph(new GraphPage(document, results))
    , m_overview(new OverviewPage(document, results))
    , m_sweep(new SweepPage(document))
    , m_accuracy(new AccuracyPage(document))
    , m_answers(new AnswersPage(document))
    , m_runs(new RunsPage(document))
    , m_side(new QSplitter(Qt::Vertical))
    , m_pages(new QTabBar)
    , m_summary(quiet(new ElidingLabel("summary")))
{
    m_pin->setObjectName("pin");
    m_pin->setCheckable(true);
    m_pin->setShortcut(tr("Ctrl+P"));
    m_pin->setIconVisibleInMenu(false);
    m_pin->setToolTip(tr("Keep this layer or quantizer on show, beside the next that you choose"));
    connect(m_pin, &QAction::triggered, &document, &Document::pinCurrent);
    connect(&document, &Document::pinnedChanged, this,
            [this] { m_pin->setChecked(m_document.pinned().has_value()); });
    connect(m_fix, &FixAction::searchNeeded, m_accuracy->searchActions().front(),
            &QAction::trigger);
    connect(&document, &Document::workspaceChanged, this, &WorkPage::showSummary);
    arrange();
    connectPages();
}

void WorkPage::arrange()
{
    auto* layers = new QWidget;
    auto* column = new QVBoxLayout(layers);
    column->setContentsMargins({});
    column->addWidget(m_table, 1);
    column->addWidget(m_size);
    auto* facts = new QWidget;
    auto* row = new QHBoxLayout(facts);
    row->setContentsMargins({});
    row->addWidget(m_summary, 1);
    row->addWidget(new WarningsButton(m_document, m_results));
    for (QWidget* page :
         std::initializer_list<QWidget*>{m_tensors, m_overview, m_accuracy, m_answers, m_runs})
        PlotFrame::makeStage(*page);
    m_pages->setObjectName("pages");
    m_pages->setAccessibleName(tr("Pages"));
    split(*m_side, layers, new DetailsPane(m_document, m_results), {490, 160});
    split(*this, m_side,
          tabbed(m_pages,
                 {{tr("Compare"), tr("This layer under each card"), m_compare},
                  {tr("Tensors"), tr("The values themselves, in float and quantized"), m_tensors},
                  {tr("Graph"), tr("The whole network, with its harm, time and formats"), m_graph},
                  {tr("Overview"), tr("Every layer at once"), m_overview},
                  {tr("Sweep"), tr("This layer's weights under every sensible scheme"), m_sweep},
                  {tr("Accuracy"), tr("Which layers lose the accuracy, and why"), m_accuracy},
                  {tr("Answers"), tr("What the float and the quantized model answer"), m_answers},
                  {tr("Runs"), tr("Every recipe that has been measured"), m_runs},
                  {tr("Recipe"),
                   tr("The form, the rounding, the recovery and the rules of the export"),
                   new RulesPage(m_document)}},
                 facts),
          {400, 950});
    // A wider window gives the names of layers room too.
    setStretchFactor(0, 1);
    setContentsMargins(8, 4, 8, 2);
}

void WorkPage::connectPages()
{
    connect(m_tensors, &TensorsPage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_compare, &ComparePage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_accuracy, &AccuracyPage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_accuracy, &AccuracyPage::layerOpened, this,
            [this] { m_pages->setCurrentIndex(Compare); });
    connect(m_accuracy, &AccuracyPage::runsRequested, this,
            [this] { m_pages->setCurrentIndex(Runs); });
    connect(m_graph, &GraphPage::layerOpened, this, [this] { m_pages->setCurrentIndex(Compare); });
    connect(m_graph, &GraphPage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_answers, &AnswersPage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_runs, &RunsPage::dataRequested, this, &WorkPage::dataRequested);
    connect(m_runs, &RunsPage::exportRequested, this, &WorkPage::exportRequested);
    connect(m_overview, &OverviewView::dataRequested, this, &WorkPage::dataRequested);
    connect(m_overview, &OverviewView::layerPicked, this, [this](std::size_t, bool byClick) {
        if (byClick)
            m_pages->setCurrentIndex(Compare);
    });
    connect(m_sweep, &SweepPage::cardMade, this, [this] { m_pages->setCurrentIndex(Compare); });
}

std::vector<JobLane*> WorkPage::lanes() const
{
    std::vector<JobLane*> all{&m_fix->lane(),      &m_accuracy->lane(), &m_overview->lane(),
                              &m_sweep->lane(),    &m_answers->lane(),  &m_runs->lane(),
                              m_graph->lanes()[0], m_graph->lanes()[1]};
    for (const std::vector<JobLane*>& more :
         {m_tensors->lanes(), m_results.lanes(), m_compare->lanes()})
        all.insert(all.end(), more.begin(), more.end());
    all.push_back(&m_size->lane());
    return all;
}

bool WorkPage::isBusy() const
{
    return m_overview->isBusy() || m_accuracy->isBusy() || m_graph->isBusy() || m_runs->isBusy();
}

void WorkPage::addViewActions(QMenu& menu)
{
    const auto addTab = [&](const char* name, const QString& text, Page page) {
        menu.addAction(text, tr("Alt+%1").arg(page + 1), this,
                       [this, page] { m_pages->setCurrentIndex(page); })
            ->setObjectName(name);
    };
    addTab("showCompare", tr("Com&pare"), Compare);
    addTab("showTensors", tr("Ten&sors"), Tensors);
    addTab("showGraph", tr("&Graph"), Graph);
    addTab("showOverview", tr("O&verview"), Overview);
    addTab("showSweep", tr("S&weep"), Sweep);
    addTab("showAccuracy", tr("Accurac&y"), Accuracy);
    addTab("showAnswers", tr("A&nswers"), Answers);
    addTab("showRuns", tr("R&uns"), Runs);
    addTab("showRules", tr("R&ecipe"), Rules);
    menu.addSeparator();
    menu.addAction(m_pin);
    menu.addActions(m_compare->viewActions());
    menu.addAction(tr("Reset &Zoom"), tr("Ctrl+0"), this,
                   [this] {
                       m_compare->resetZoom();
                       m_tensors->resetZoom();
                       m_overview->resetZoom();
                       m_sweep->resetZoom();
                       m_accuracy->resetZoom();
                       m_graph->resetZoom();
                       m_runs->resetZoom();
                   })
        ->setObjectName("resetZoom");
    menu.addAction(tr("&Refresh Figures"), QKeySequence::Refresh, this,
                   [this] {
                       m_results.refresh();
                       m_overview->refresh();
                       m_sweep->refresh();
                       m_answers->refresh();
                       m_runs->refresh();
                       m_accuracy->refresh();
                       m_compare->refresh();
                       m_tensors->refresh();
                       m_size->refresh();
                   })
        ->setObjectName("refresh");
}

void WorkPage::addAnalyzeActions(QMenu& menu)
{
    menu.addAction(tr("&Diagnose"), tr("Ctrl+Shift+D"), this,
                   [this] {
                       m_pages->setCurrentIndex(Accuracy);
                       m_accuracy->refresh();
                   })
        ->setObjectName("diagnose");
    menu.addAction(m_fix);
    menu.addActions(m_accuracy->searchActions());
}

void WorkPage::saveLayout(QSettings& settings) const
{
    settings.setValue("layout/width", saveState());
    settings.setValue("layout/side", m_side->saveState());
    for (const QAction* action : m_compare->viewActions()) {
        if (action->isCheckable())
            settings.setValue("layout/" + action->objectName(), action->isChecked());
    }
}

void WorkPage::restoreLayout(const QSettings& settings)
{
    restoreState(settings.value("layout/width").toByteArray());
    m_side->restoreState(settings.value("layout/side").toByteArray());
    for (QAction* action : m_compare->viewActions())
        action->setChecked(
            settings.value("layout/" + action->objectName(), action->isChecked()).toBool());
}

void WorkPage::showSummary()
{
    QStringList facts{toQString(m_document.modelPath().filename().string()),
                      toQString(countOf(m_document.layers().size(), "layer"))};
    if (m_document.hasData())
        facts << tr("calibrated on %1")
                     .arg(
                         toQString(countOf(m_document.workspace().calibrationSamples(), "sample")));
    m_summary->setText(facts.join("  ·  "));
    m_summary->setToolTip(
        asToolTip(fromPath(m_document.modelPath()) + '\n' + facts.mid(1).join('\n')));
}

} // namespace quantscope
