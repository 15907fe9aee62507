#include "ui/shell/work_page.h"

#include "ui/pages/accuracy_page.h"
#include "ui/pages/answers_page.h"
#include "ui/pages/compare_page.h"
#include "ui/pages/details_pane.h"
#include "ui/pages/graph_page.h"
#include "ui/pages/layer_table.h"
#include "ui/pages/overview_page.h"
#include "ui/pages/rules_pane.h"
#include "ui/pages/runs_page.h"
#include "ui/pages/sweep_page.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/tabs.h"
#include "viewers/kit/words.h"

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
    , m_table(new LayerTable(document, results))
    , m_compare(new ComparePage(document, results))
    , m_graph(new GraphPage(document, results))
    , m_overview(new OverviewPage(document, results))
    , m_sweep(new SweepPage(document))
    , m_accuracy(new AccuracyPage(document, results))
    , m_answers(new AnswersPage(document))
    , m_runs(new RunsPage(document))
    , m_side(new QSplitter(Qt::Vertical))
    , m_pages(new QTabBar)
    , m_panes(new QTabBar)
    , m_summary(yielding(quiet(plainLabel({}, "summary"))))
{
    m_pages->setObjectName("pages");
    m_pages->setAccessibleName(tr("Pages"));
    m_panes->setObjectName("panes");
    m_panes->setAccessibleName(tr("Details and recipe"));
    split(
        *m_side, m_table,
        tabbed(
            m_panes,
            {{tr("Details"), tr("The tensors of this layer"), new DetailsPane(document, results)},
             {tr("Recipe"), tr("The form, the rounding, the recovery and the rules of the export"),
              new RulesPane(document)}}),
        {410, 230});
    split(*this, m_side,
          tabbed(m_pages,
                 {{tr("Compare"), tr("This layer under each card"), m_compare},
                  {tr("Graph"), tr("The whole network, with its harm, time and formats"), m_graph},
                  {tr("Overview"), tr("Every layer at once"), m_overview},
                  {tr("Sweep"), tr("This layer's weights under every sensible scheme"), m_sweep},
                  {tr("Accuracy"), tr("Which layers lose the accuracy, and why"), m_accuracy},
                  {tr("Answers"), tr("What the float and the quantized model answer"), m_answers},
                  {tr("Runs"), tr("Every recipe that has been measured"), m_runs}},
                 m_summary),
          {450, 900});
    // A wider window gives the names of layers room too.
    setStretchFactor(0, 1);
    setContentsMargins(8, 4, 8, 2);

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
    connect(&document, &Document::workspaceChanged, this, &WorkPage::showSummary);
}

std::vector<JobLane*> WorkPage::lanes() const
{
    return {&m_overview->lane(), &m_sweep->lane(),    &m_answers->lane(),
            &m_runs->lane(),     m_graph->lanes()[0], m_graph->lanes()[1]};
}

bool WorkPage::isBusy() const
{
    return m_overview->isBusy() || m_accuracy->isBusy() || m_graph->isBusy() || m_runs->isBusy();
}

void WorkPage::addViewActions(QMenu& menu)
{
    const auto addTab = [&](const char* name, const QString& text, const QKeySequence& key,
                            QTabBar* bar, int index) {
        menu.addAction(text, key, bar, [bar, index] { bar->setCurrentIndex(index); })
            ->setObjectName(name);
    };
    addTab("showCompare", tr("Com&pare"), tr("Alt+1"), m_pages, Compare);
    addTab("showGraph", tr("&Graph"), tr("Alt+2"), m_pages, Graph);
    addTab("showOverview", tr("O&verview"), tr("Alt+3"), m_pages, Overview);
    addTab("showSweep", tr("&Sweep"), tr("Alt+4"), m_pages, Sweep);
    addTab("showAccuracy", tr("Accurac&y"), tr("Alt+5"), m_pages, Accuracy);
    addTab("showAnswers", tr("A&nswers"), tr("Alt+6"), m_pages, Answers);
    addTab("showRuns", tr("R&uns"), tr("Alt+7"), m_pages, Runs);
    addTab("showDetails", tr("&Details"), tr("Alt+8"), m_panes, 0);
    addTab("showRules", tr("R&ecipe"), tr("Alt+9"), m_panes, 1);
    menu.addSeparator();
    menu.addActions(m_compare->viewActions());
    menu.addAction(tr("Reset &Zoom"), tr("Ctrl+0"), this,
                   [this] {
                       m_compare->resetZoom();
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
                       m_results.refreshDiagnosis();
                   })
        ->setObjectName("refresh");
}

void WorkPage::addAnalyzeActions(QMenu& menu)
{
    menu.addAction(tr("&Diagnose"), tr("Ctrl+Shift+D"), this,
                   [this] {
                       m_pages->setCurrentIndex(Accuracy);
                       m_results.refreshDiagnosis();
                   })
        ->setObjectName("diagnose");
    menu.addActions(m_accuracy->searchActions());
}

void WorkPage::saveLayout(QSettings& settings) const
{
    settings.setValue("layout/width", saveState());
    settings.setValue("layout/side", m_side->saveState());
    settings.setValue("layout/pane", m_panes->currentIndex());
    for (const QAction* action : m_compare->viewActions()) {
        if (action->isCheckable())
            settings.setValue("layout/" + action->objectName(), action->isChecked());
    }
}

void WorkPage::restoreLayout(const QSettings& settings)
{
    restoreState(settings.value("layout/width").toByteArray());
    m_side->restoreState(settings.value("layout/side").toByteArray());
    m_panes->setCurrentIndex(settings.value("layout/pane").toInt());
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
    for (const std::string& warning : m_document.workspace().dataWarnings())
        facts << toQString(warning);
    m_summary->setText(facts.join("  ·  "));
    m_summary->setToolTip(
        asToolTip(fromPath(m_document.modelPath()) + '\n' + facts.mid(1).join('\n')));
}

} // namespace quantscope
