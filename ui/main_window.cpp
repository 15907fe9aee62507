#include "ui/main_window.h"

#include "engine/workspace/sample.h"
#include "ui/action_button.h"
#include "ui/compare_page.h"
#include "ui/data_dialog.h"
#include "ui/destination_bar.h"
#include "ui/details_pane.h"
#include "ui/device_box.h"
#include "ui/dropped_files.h"
#include "ui/export_dialog.h"
#include "ui/labels.h"
#include "ui/layer_table.h"
#include "ui/outcome_strip.h"
#include "ui/path_field.h"
#include "ui/progress_strip.h"
#include "viewers/theme.h"
#include "viewers/words.h"

#include <QActionGroup>
#include <QApplication>
#include <QBoxLayout>
#include <QDir>
#include <QDragEnterEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

Sample sample()
{
    return bundledSample(toPath(QApplication::applicationDirPath()));
}

/// A file named after the model, beside it; for the sample, in the user's own folder.
Path besideModel(const Path& model, const char* ending)
{
    const Path folder = model == sample().model ? toPath(QDir::homePath()) : model.parent_path();
    return folder / (model.stem().string() + ending);
}

} // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent)
    , m_results(m_document)
    , m_table(new LayerTable(m_document, m_results))
    , m_compare(new ComparePage(m_document, m_results))
    , m_pages(new QStackedWidget)
    , m_summary(yielding(quiet(plainLabel({}, "summary"))))
{
    addFileMenu();
    addViewMenu();
    addTopBar();
    m_pages->addWidget(makeWelcomePage());
    m_pages->addWidget(makeWorkPage());
    setCentralWidget(m_pages);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(new OutcomeStrip(m_document, m_results), 1);
    statusBar()->addPermanentWidget(new ProgressStrip(lanes()));
    statusBar()->setContentsMargins(0, 0, 6, 3);
    setAcceptDrops(true);
    resize(1366, 768);

    connect(&m_document, &Document::failed, this, &MainWindow::showError);
    connect(&m_document, &Document::deviceFellBack, this, &MainWindow::showError);
    connect(&m_document, &Document::workspaceChanged, this, &MainWindow::showWorkspace);
    connect(&m_document, &Document::modelChanged, this,
            [this] { m_exportPath = besideModel(m_document.modelPath(), ".quantized.onnx"); });
    connect(m_compare, &ComparePage::dataRequested, this, &MainWindow::chooseData);
    showWorkspace();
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
    std::ranges::copy(m_results.lanes(), std::back_inserter(all));
    return all;
}

bool MainWindow::isBusy()
{
    return std::ranges::any_of(lanes(), &JobLane::isBusy);
}

QAction* MainWindow::action(const char* name) const
{
    return findChild<QAction*>(name);
}

void MainWindow::addFileMenu()
{
    using Kind = FileQuestion::Kind;
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    const auto add = [&](const char* name, const QString& text, const QKeySequence& shortcut,
                         const std::function<void()>& step) {
        QAction* added = menu->addAction(text, shortcut, this, step);
        added->setObjectName(name);
        return added;
    };
    const QString recipes = tr("Recipes (*.json);;All files (*)");
    add("open", tr("&Open Model…"), QKeySequence::Open, [this] {
        FileQuestion{Kind::OpenFile, tr("Open Model"), tr("ONNX models (*.onnx);;All files (*)"),
                     m_document.modelPath().parent_path()}
            .ask(this, [this](const Path& path) { open(path); });
    });
    add("openSample", tr("Open the Sa&mple"), {}, [this] { openSample(); });
    m_needModel << add("chooseData", tr("Choose &Data…"), tr("Ctrl+D"), [this] { chooseData(); });
    menu->addSeparator();
    m_needModel << add("loadRecipe", tr("&Load Recipe…"), tr("Ctrl+Shift+O"), [this, recipes] {
        const Path& last = m_document.recipePath().empty() ? m_exportPath : m_document.recipePath();
        FileQuestion{Kind::OpenFile, tr("Load Recipe"), recipes, last.parent_path()}.ask(
            this, [this](const Path& path) { m_document.loadRecipeFrom(path); });
    });
    m_needModel << add("saveRecipe", tr("&Save Recipe…"), QKeySequence::Save, [this, recipes] {
        const Path start = m_document.recipePath().empty()
            ? besideModel(m_document.modelPath(), ".recipe.json")
            : m_document.recipePath();
        FileQuestion{Kind::SaveFile, tr("Save Recipe"), recipes, start}.ask(
            this, [this](const Path& path) { m_document.saveRecipeTo(path); });
    });
    menu->addSeparator();
    m_needModel << add("audit", tr("Compare &with a Quantized File…"), {}, [this] {
        FileQuestion{Kind::OpenFile, tr("Compare with a Quantized File"),
                     tr("ONNX models (*.onnx);;All files (*)"), m_exportPath.parent_path()}
            .ask(this, [this](const Path& path) { m_document.setAudited(path); });
    });
    QAction* closeAudited = add("closeAudited", tr("&Close the Quantized File"), {},
                                [this] { m_document.setAudited({}); });
    closeAudited->setEnabled(false);
    for (const auto signal : {&Document::auditedChanged, &Document::modelChanged})
        connect(&m_document, signal, closeAudited, [this, closeAudited] {
            closeAudited->setEnabled(!m_document.auditedPath().empty());
        });
    menu->addSeparator();
    m_needModel << add("export", tr("&Export Model…"), tr("Ctrl+E"),
                       [this] { showExportDialog(); });
    menu->addSeparator();
    add("quit", tr("&Quit"), tr("Ctrl+Q"), [this] { close(); });
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    menu->addActions(m_compare->viewActions());
    menu->addSeparator();
    m_needModel << menu->addAction(tr("&Find Layer"), QKeySequence::Find, m_table,
                                   &LayerTable::focusFilter);
    m_needModel << menu->addAction(tr("&Refresh Figures"), QKeySequence::Refresh, &m_results,
                                   &LiveResults::refresh);
    m_needModel.back()->setObjectName("refresh");
    menu->addSeparator();
    QMenu* themes = menu->addMenu(tr("&Theme"));
    auto* group = new QActionGroup(this);
    for (const auto& [text, theme] :
         {std::pair(tr("&System"), Theme::System), std::pair(tr("&Light"), Theme::Light),
          std::pair(tr("&Dark"), Theme::Dark)}) {
        QAction* choice = group->addAction(
            themes->addAction(text, this, [chosen = theme] { applyTheme(chosen); }));
        choice->setCheckable(true);
        choice->setChecked(theme == Theme::System);
    }

    menuBar()->addMenu(tr("&Help"))->addAction(tr("&About QuantScope"), this, [this] {
        QMessageBox::about(
            this, tr("About QuantScope"),
            tr("QuantScope %1, a quantization inspector for ONNX models.\n\nIt runs on ONNX "
               "Runtime %2 and Qt %3, and is free software under the GNU General Public License, "
               "version 3 or later.")
                .arg(QApplication::applicationVersion(), toQString(runtimeVersion()), qVersion()));
    });
}

void MainWindow::addTopBar()
{
    auto* content = new QWidget;
    auto* row = new QHBoxLayout(content);
    row->setContentsMargins(6, 4, 6, 0);
    row->addWidget(buttonFor(action("open"), tr("Open…")));
    row->addWidget(buttonFor(action("chooseData"), tr("Data…")));
    row->addSpacing(8);
    row->addWidget(m_summary, 1);
    row->addWidget(new DestinationBar(m_document));
    row->addSpacing(6);
    row->addWidget(quiet(plainLabel(tr("Device"))));
    row->addWidget(new DeviceBox(m_document));
    row->addSpacing(12);
    row->addWidget(buttonFor(action("export"), tr("Export…")));

    QToolBar* bar = addToolBar(tr("Main"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    bar->addWidget(content);
}

QWidget* MainWindow::makeWelcomePage()
{
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(buttonFor(action("open"), tr("Open a Model…")));
    buttons->addWidget(buttonFor(action("openSample"), tr("Try the Sample")));
    buttons->addStretch();

    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setSpacing(12);
    layout->addStretch(3);
    layout->addWidget(strong(plainLabel("QuantScope"), 2.4), 0, Qt::AlignHCenter);
    layout->addWidget(quiet(plainLabel(tr("Open an ONNX model, or drop one here, to compare "
                                          "quantization schemes layer by layer."))),
                      0, Qt::AlignHCenter);
    layout->addSpacing(8);
    layout->addLayout(buttons);
    layout->addStretch(4);
    return page;
}

QWidget* MainWindow::makeWorkPage()
{
    const auto split = [](Qt::Orientation orientation, QWidget* first, QWidget* second,
                          const QList<int>& sizes) {
        auto* splitter = new QSplitter(orientation);
        splitter->addWidget(first);
        splitter->addWidget(second);
        splitter->setChildrenCollapsible(false);
        splitter->setHandleWidth(8);
        splitter->setStretchFactor(sizes[0] > sizes[1] ? 0 : 1, 1);
        splitter->setSizes(sizes);
        return splitter;
    };
    QSplitter* side =
        split(Qt::Vertical, m_table, new DetailsPane(m_document, m_results), {440, 200});
    QSplitter* page = split(Qt::Horizontal, side, m_compare, {436, 914});
    page->setContentsMargins(8, 6, 8, 2);
    return page;
}

void MainWindow::open(const Path& model, const DataSettings& settings)
{
    m_dataIsFromDialog = false;
    m_lastData = settings;
    m_document.open(model, settings);
}

void MainWindow::openSample()
{
    m_lastData = sample().data;
    m_document.open(sample().model, m_lastData, sample().layerToShow);
}

void MainWindow::chooseData()
{
    const bool asked = !m_lastData.calibration.empty();
    auto* dialog = new DataDialog(m_document,
                                  asked ? m_lastData : m_document.workspace().dataSettings(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        m_lastData = dialog->settings();
        m_document.setData(m_lastData);
        m_dataIsFromDialog = true;
    });
    dialog->open();
}

void MainWindow::showExportDialog()
{
    if (!m_results.outcome().isFresh)
        m_results.refresh();
    auto* dialog = new ExportDialog(m_document, m_results, m_exportPath, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &ExportDialog::exported, this,
            [this](const Path& path) { m_exportPath = path; });
    dialog->open();
}

void MainWindow::showWorkspace()
{
    m_dataIsFromDialog = false;
    const bool isOpen = m_document.isOpen();
    for (QAction* each : std::as_const(m_needModel))
        each->setEnabled(isOpen);
    m_pages->setCurrentIndex(isOpen ? 1 : 0);
    const QString name = toQString(m_document.modelPath().filename().string());
    // A title takes [*] for the mark of unsaved changes, unless it is doubled.
    setWindowTitle(isOpen ? QString(name).replace("[*]", "[*][*]") + " – QuantScope"
                          : "QuantScope");
    if (!isOpen)
        return;
    QStringList facts{name, toQString(countOf(m_document.layers().size(), "layer"))};
    if (m_document.hasData())
        facts << tr("calibrated on %1")
                     .arg(
                         toQString(countOf(m_document.workspace().calibrationSamples(), "sample")));
    const std::vector<std::string> warnings = m_document.workspace().dataWarnings();
    for (const std::string& warning : warnings)
        facts << toQString(warning);
    m_summary->setText(facts.join("  ·  "));
    m_summary->setToolTip(
        asToolTip(fromPath(m_document.modelPath()) + '\n' + facts.mid(1).join('\n')));
}

void MainWindow::showError(const QString& message)
{
    auto* box = new QMessageBox(QMessageBox::Warning, "QuantScope", {}, QMessageBox::Ok, this);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setText(message);
    if (std::exchange(m_dataIsFromDialog, false))
        connect(box, &QDialog::finished, this, &MainWindow::chooseData);
    box->open();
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
        showError(tr("Open a model first, then its data or recipe."));
    } else {
        if (!files.recipe.empty())
            m_document.loadRecipeFrom(files.recipe);
        if (!files.data.calibration.empty())
            m_document.setData(m_lastData = files.data);
    }
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    for (JobLane* lane : lanes())
        lane->cancel();
    QMainWindow::closeEvent(event);
}

} // namespace quantscope
