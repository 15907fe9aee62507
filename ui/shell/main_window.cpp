#include "ui/shell/main_window.h"

#include "engine/workspace/data_opening.h"
#include "ui/dialogs/about_dialog.h"
#include "ui/dialogs/runtime_dialog.h"
#include "ui/document/preferences.h"
#include "ui/pages/layer_table.h"
#include "ui/pages/quantized_page.h"
#include "ui/shell/device_box.h"
#include "ui/shell/dropped_files.h"
#include "ui/shell/file_menu.h"
#include "ui/shell/outcome_strip.h"
#include "ui/shell/progress_strip.h"
#include "ui/shell/target_box.h"
#include "ui/shell/welcome_page.h"
#include "ui/shell/work_page.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/words.h"

#include <QActionGroup>
#include <QBoxLayout>
#include <QDragEnterEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

#include <algorithm>
#include <utility>

namespace quantscope {

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent)
    , m_results(m_document)
    , m_autosave(m_document)
    , m_files(new FileMenu(m_document, m_results, this))
    , m_plots(new PlotMenu(m_document, this))
    , m_work(new WorkPage(m_document, m_results))
    , m_pages(new QStackedWidget)
{
    menuBar()->addMenu(m_files);
    addEditMenu();
    addViewMenu();
    QMenu* analyze = menuBar()->addMenu(tr("&Analyze"));
    m_work->addAnalyzeActions(*analyze);
    m_needModel << analyze->actions();
    auto* fix = m_work->findChild<QAction*>("fix"); // It knows itself when it is of use.
    m_needModel.removeOne(fix);
    menuBar()->addMenu(m_plots);
    addHelpMenu();
    addTopBar();
    auto* firstRun = new QAction(this);
    firstRun->setObjectName("trySample");
    connect(firstRun, &QAction::triggered, this, [this] {
        openSample();
        startAutoOnceOpen();
    });
    auto* welcome = new WelcomePage(action("open"), firstRun);
    m_pages->addWidget(welcome);
    m_pages->addWidget(m_work);
    auto* quantized = new QuantizedPage(m_document);
    m_pages->addWidget(quantized);
    setCentralWidget(m_pages);
    statusBar()->setSizeGripEnabled(false);
    m_outcome = new OutcomeStrip(m_document, m_results, fix);
    statusBar()->addWidget(m_outcome, 1);
    statusBar()->addPermanentWidget(new ProgressStrip(lanes()));
    statusBar()->setContentsMargins(0, 0, 6, 3);
    setAcceptDrops(true);
    resize(1366, 768);

    connect(&m_document, &Document::modelChanged, this,
            [this] { m_showsCodes = !m_document.quantizedLayers().empty(); });
    connect(quantized, &QuantizedPage::workRequested, this, [this] {
        m_showsCodes = false;
        showDocument();
    });
    for (const auto signal : {&Document::modelChanged, &Document::projectPathChanged})
        connect(&m_document, signal, this, &MainWindow::showDocument);
    connect(&m_document.history(), &QUndoStack::cleanChanged, this, &MainWindow::showDocument);
    connect(&m_document.loading(), &JobLane::changed, this, [this] {
        if (!m_document.loading().isBusy() && std::exchange(m_autoWhenOpen, false))
            action("auto")->trigger();
    });
    connect(welcome, &WelcomePage::chosen, this, [this](const Path& path) { open(path); });
    connect(m_work, &WorkPage::dataRequested, m_files, &FileMenu::chooseData);
    connect(m_work, &WorkPage::exportRequested, m_files, &FileMenu::exportRun);
    connect(m_files, &FileMenu::written, this,
            [this](const QString& sentence) { statusBar()->showMessage("  " + sentence, 2500); });
    showDocument();

    // The first layout and drawing load fonts and styles, which would stall the opening of a model.
    m_work->resize(size());
    static_cast<void>(m_work->grab());
}

MainWindow::~MainWindow()
{
    // The child widgets read the document, which as a member would go before them.
    for (JobLane* lane : lanes())
        lane->cancel();
    while (auto* child = findChild<QWidget*>({}, Qt::FindDirectChildrenOnly))
        delete child;
}

std::vector<JobLane*> MainWindow::lanes()
{
    std::vector<JobLane*> all{&m_document.loading()};
    std::ranges::copy(m_files->lanes(), std::back_inserter(all));
    std::ranges::copy(m_work->lanes(), std::back_inserter(all));
    return all;
}

bool MainWindow::isBusy()
{
    return m_work->isBusy() || std::ranges::any_of(lanes(), &JobLane::isBusy);
}

QAction* MainWindow::action(const char* name) const
{
    return findChild<QAction*>(name);
}

void MainWindow::addEditMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Edit"));
    QAction* undo = m_document.history().createUndoAction(menu, tr("&Undo"));
    undo->setObjectName("undo");
    undo->setShortcuts(QKeySequence::Undo);
    QAction* redo = m_document.history().createRedoAction(menu, tr("&Redo"));
    redo->setObjectName("redo");
    redo->setShortcuts({tr("Ctrl+Shift+Z"), tr("Ctrl+Y")});
    menu->addActions({undo, redo});
    menu->addSeparator();
    m_needModel << menu->addAction(tr("&Find Layer"), QKeySequence::Find, &m_work->table(),
                                   &LayerTable::focusFilter);
    menu->addActions(m_work->table().layerActions());
    m_needModel << m_work->table().layerActions();
    menu->addSeparator();
    menu->addAction(tr("Runti&me…"), this,
                    [this] {
                        auto* dialog = new RuntimeDialog(document(), this);
                        dialog->setAttribute(Qt::WA_DeleteOnClose);
                        dialog->open();
                    })
        ->setObjectName("chooseRuntime");
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    m_work->addViewActions(*menu);
    m_needModel << action("refresh");
    menu->addSeparator();
    QMenu* themes = menu->addMenu(tr("&Theme"));
    auto* group = new QActionGroup(this);
    for (const auto& [text, theme] :
         {std::pair(tr("&System"), Theme::System), std::pair(tr("&Light"), Theme::Light),
          std::pair(tr("&Dark"), Theme::Dark)}) {
        QAction* choice = group->addAction(themes->addAction(text, this, [chosen = theme] {
            applyTheme(chosen);
            setPreferredTheme(chosen);
        }));
        choice->setObjectName(QString("theme%1").arg(static_cast<int>(theme)));
        choice->setCheckable(true);
        choice->setChecked(theme == preferredTheme());
    }
}

void MainWindow::addHelpMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Help"));
    menu->addAction(tr("&About QuantScope"), this, [this] { showAbout(this); })
        ->setObjectName("about");
}

void MainWindow::addTopBar()
{
    QToolBar* bar = addToolBar(tr("Main"));
    bar->setMovable(false);
    bar->setContentsMargins(6, 2, 0, 0);
    bar->toggleViewAction()->setVisible(false);
    auto* content = new QWidget;
    content->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    auto* row = new QHBoxLayout(content);
    row->setContentsMargins(2, 0, 6, 0);
    // A newcomer's way through the job, from left to right.
    for (const auto& [name, text, icon] : {std::tuple("open", tr("Open"), "open"),
                                           {"chooseData", tr("Data"), "data"},
                                           {"auto", tr("Auto"), "auto"},
                                           {"export", tr("Export"), "export"}}) {
        if (row->count() > 0)
            row->addWidget(quiet(plainLabel("›")));
        auto* step = m_work->findChild<QAction*>(name);
        QPushButton* button = buttonFor(step != nullptr ? step : action(name), text);
        button->setObjectName(QString("step%1").arg(1 + (row->count() / 2)));
        button->setIcon(themedIcon(icon));
        row->addWidget(button);
    }
    row->addSpacing(18);
    for (const char* name : {"save", "undo", "redo", "report"}) {
        action(name)->setIcon(themedIcon(name));
        action(name)->setIconVisibleInMenu(false);
        auto* button = new QToolButton;
        button->setDefaultAction(action(name));
        button->setAutoRaise(true);
        button->setIconSize({20, 20});
        row->addWidget(button);
    }
    row->addStretch();
    row->addWidget(quiet(plainLabel(tr("Target"))));
    row->addWidget(new TargetBox(m_document));
    row->addSpacing(6);
    row->addWidget(quiet(plainLabel(tr("Device"))));
    row->addWidget(new DeviceBox(m_document));
    bar->addWidget(content);
}

void MainWindow::open(const Path& model, const DataSettings& settings)
{
    m_files->open(model, settings);
}

void MainWindow::openSample()
{
    m_files->openSample();
}

void MainWindow::usePreferredRuntime()
{
    try {
        document().setRuntime(openRuntime(preferredRuntime()));
    } catch (const Error& error) {
        m_files->showError(tr("%1 Until you choose another in Edit > Runtime, %2 is used.")
                               .arg(QString::fromUtf8(error.what()),
                                    toQString(document().runtime().info().description())));
    }
}

void MainWindow::startAutoOnceOpen()
{
    m_autoWhenOpen = true;
}

void MainWindow::showDocument()
{
    const bool isOpen = m_document.isOpen();
    for (QAction* each : std::as_const(m_needModel))
        each->setEnabled(isOpen && !m_showsCodes);
    m_plots->menuAction()->setEnabled(isOpen);
    for (const char* name :
         {"chooseData", "audit", "export", "report", "diagnose", "auto", "tune"}) {
        QAction* each = action(name);
        if (!each->property("usualTip").isValid())
            each->setProperty("usualTip", each->toolTip());
        each->setEnabled(isOpen && !m_document.isCheckpoint() && !m_showsCodes);
        each->setToolTip(m_document.isCheckpoint()
                             ? asToolTip(toQString(m_document.workspace().model().whyNoGraph()))
                             : each->property("usualTip").toString());
    }
    m_pages->setCurrentIndex(isOpen ? 1 + static_cast<int>(m_showsCodes) : 0);
    m_outcome->setVisible(isOpen && !m_showsCodes);
    const Path& path =
        m_document.projectPath().empty() ? m_document.modelPath() : m_document.projectPath();
    // A title takes [*] for the mark of unsaved changes, unless it is doubled.
    setWindowTitle(isOpen ? toQString(path.filename().string()).replace("[*]", "[*][*]")
                           + "[*] – QuantScope"
                          : "QuantScope");
    setWindowModified(isOpen && m_document.isModified());
}

bool MainWindow::restoreLayout()
{
    m_work->restoreLayout(preferences());
    return restoreGeometry(preferences().value("layout/window").toByteArray());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile))
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    std::vector<Path> paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile())
            paths.push_back(toPath(url.toLocalFile()));
    }
    const DroppedFiles files = sortDroppedFiles(paths);
    event->acceptProposedAction();
    if (!files.model.empty()) {
        open(files.model, files.data);
    } else if (!m_document.isOpen()) {
        m_files->showError(tr("Open a model first, then its data or recipe."));
    } else {
        if (!files.recipe.empty())
            m_document.loadRecipeFrom(files.recipe);
        if (!files.data.calibration.empty())
            m_document.attempt([&] {
                m_files->setData(
                    withUsualPreprocessing(m_document.workspace().model(), files.data));
            });
    }
}

void MainWindow::contextMenuEvent(QContextMenuEvent* event)
{
    m_plots->popUpOver(childAt(event->pos()), event->globalPos());
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    if (!m_mayClose && m_document.isOpen() && m_document.isModified()) {
        event->ignore();
        m_files->whenSaved([this] {
            m_mayClose = true;
            close();
        });
        return;
    }
    for (JobLane* lane : lanes())
        lane->cancel();
    m_autosave.discard();
    QSettings settings = preferences();
    settings.setValue("layout/window", saveGeometry());
    // Splitters that were never shown have no sizes yet.
    if (m_document.isOpen())
        m_work->saveLayout(settings);
    QMainWindow::closeEvent(event);
}

} // namespace quantscope
