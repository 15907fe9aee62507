#include "ui/shell/file_menu.h"

#include "engine/data/folder_listing.h"
#include "engine/workspace/data_opening.h"
#include "ui/dialogs/data_dialog.h"
#include "ui/dialogs/export_dialog.h"
#include "ui/document/preferences.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/question_box.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"
#include "viewers/report/report_page.h"

#include <utility>

namespace quantscope {
namespace {

using Kind = FileQuestion::Kind;

} // namespace

FileMenu::FileMenu(Document& document, LiveResults& results, QWidget* window)
    : QMenu(tr("&File"), window)
    , m_document(document)
    , m_results(results)
{
    addOpening();
    const qsizetype firstToNeedModel = actions().size();
    add("chooseData", tr("Choose &Data…"), tr("Ctrl+D"), [this] { chooseData(); });
    addSeparator();
    add("save", tr("&Save Project"), QKeySequence::Save, [this] { save(false); });
    add("saveAs", tr("Save Project &As…"), tr("Ctrl+Shift+S"), [this] { save(true); });
    addExamplesSwitch();
    addRecipes();
    addExports();
    const QList<QAction*> needModel = actions().mid(firstToNeedModel);
    add("quit", tr("&Quit"), tr("Ctrl+Q"), [window] { window->close(); });

    const auto enable = [this, needModel] {
        for (QAction* action : needModel)
            action->setEnabled(action->objectName() == "closeAudited"
                                   ? !m_document.auditedPath().empty()
                                   : m_document.isOpen());
    };
    enable();
    connect(&document, &Document::auditedChanged, this, enable);
    connect(&document, &Document::modelChanged, this, enable);
    connect(&document, &Document::modelChanged, this, [this] {
        const char* ofFile = m_document.isGguf() ? ".quantized.gguf" : ".quantized.onnx";
        m_exportPath = besideModel(m_document.modelPath(),
                                   isFolder(m_document.modelPath()) ? "-quantized" : ofFile);
    });
    connect(&document, &Document::projectPathChanged, this, [this] {
        const Path& path =
            m_document.projectPath().empty() ? m_document.modelPath() : m_document.projectPath();
        if (path != installedSample().model)
            addRecentFile(path);
    });
    connect(&document, &Document::workspaceChanged, this, [this] {
        m_dataIsFromDialog = false;
        if (m_document.hasData())
            m_lastData = m_document.workspace().dataSettings();
    });
    for (const auto signal : {&Document::failed, &Document::noticed, &Document::deviceFellBack})
        connect(&document, signal, this, &FileMenu::showError);
    connect(&document, &Document::modelMissing, this, &FileMenu::offerToLocate);
    for (const JobLane* lane : lanes())
        connect(lane, &JobLane::failed, this, &FileMenu::showError);
}

QAction* FileMenu::add(const char* name, const QString& text, const QKeySequence& shortcut,
                       const std::function<void()>& step)
{
    QAction* added = addAction(text, shortcut, this, step);
    added->setObjectName(name);
    return added;
}

void FileMenu::addOpening()
{
    add("open", tr("&Open…"), QKeySequence::Open, [this] {
        FileQuestion{Kind::OpenFile, tr("Open"),
                     tr("Models and projects (*.onnx *.gguf *.qscope *.safetensors "
                        "*.safetensors.index.json);;All files (*)"),
                     m_document.modelPath().parent_path()}
            .ask(parentWidget(), [this](const Path& path) { open(path); });
    });
    add("openFolder", tr("Open a Model's &Folder…"), {}, [this] {
        FileQuestion{
            Kind::OpenFolder, tr("Open a Model's Folder"), {}, m_document.modelPath().parent_path()}
            .ask(parentWidget(), [this](const Path& path) { open(path); });
    });
    QMenu* recent = addMenu(tr("Open &Recent"));
    connect(this, &QMenu::aboutToShow, recent, [this, recent] {
        recent->clear();
        for (const Path& path : recentFiles())
            recent->addAction(fromPath(path).replace("&", "&&"), this,
                              [this, path] { open(path); });
        recent->setEnabled(!recent->isEmpty());
    });
    add("openSample", tr("Open the Sa&mple"), {}, [this] { openSample(); });
}

void FileMenu::addExamplesSwitch()
{
    QAction* examples = add("keepExamples", tr("Save with E&xamples from the Data"), {},
                            [this] { m_document.setKeepsExamples(!m_document.keepsExamples()); });
    examples->setCheckable(true);
    connect(&m_document, &Document::modelChanged, examples,
            [this, examples] { examples->setChecked(m_document.keepsExamples()); });
}

void FileMenu::addRecipes()
{
    const QString recipes = tr("Recipes (*.json);;All files (*)");
    addSeparator();
    add("loadRecipe", tr("&Load Recipe…"), tr("Ctrl+Shift+O"), [this, recipes] {
        const Path& last = m_document.recipePath().empty() ? m_exportPath : m_document.recipePath();
        FileQuestion{Kind::OpenFile, tr("Load Recipe"), recipes, last.parent_path()}.ask(
            parentWidget(), [this](const Path& path) { m_document.loadRecipeFrom(path); });
    });
    add("saveRecipe", tr("Save Rec&ipe…"), {}, [this, recipes] {
        const Path start = m_document.recipePath().empty()
            ? besideModel(m_document.modelPath(), ".recipe.json")
            : m_document.recipePath();
        FileQuestion{Kind::SaveFile, tr("Save Recipe"), recipes, start}.ask(
            parentWidget(), [this](const Path& path) { m_document.saveRecipeTo(path); });
    });
}

void FileMenu::addExports()
{
    addSeparator();
    add("audit", tr("Compare &with a Quantized File…"), {}, [this] {
        FileQuestion{Kind::OpenFile, tr("Compare with a Quantized File"),
                     tr("Models (*.onnx *.gguf);;All files (*)"), m_exportPath.parent_path()}
            .ask(parentWidget(), [this](const Path& path) { m_document.setAudited(path); });
    });
    add("closeAudited", tr("&Close the Quantized File"), {}, [this] { m_document.setAudited({}); });
    addSeparator();
    add("export", tr("&Export Model…"), tr("Ctrl+E"), [this] { showExportDialog(); });
    add("report", tr("Export Re&port…"), tr("Ctrl+Shift+E"), [this] {
        FileQuestion{Kind::SaveFile, tr("Export Report"), tr("Web pages (*.html)"),
                     besideModel(m_document.modelPath(), ".report.html")}
            .ask(parentWidget(), [this](const Path& path) { exportReport(path); });
    });
    addSeparator();
}

void FileMenu::open(const Path& path, const DataSettings& settings)
{
    whenSaved([this, path, settings] {
        m_dataIsFromDialog = false;
        m_lastData = settings;
        if (hasExtension(path, {projectExtension}))
            m_document.openProject(path);
        else
            m_document.open(path, settings);
    });
}

void FileMenu::openSample()
{
    whenSaved([this] {
        const Sample sample = installedSample();
        m_lastData = sample.data;
        m_document.open(sample.model, sample.data, sample.layerToShow);
    });
}

void FileMenu::setData(const DataSettings& settings)
{
    m_lastData = settings;
    m_document.setData(settings);
}

void FileMenu::chooseData()
{
    if (m_document.isCheckpoint()) {
        showError(toQString(m_document.workspace().model().whyNoGraph()));
        return;
    }
    DataSettings start =
        m_lastData.calibration.empty() ? m_document.workspace().dataSettings() : m_lastData;
    const Workspace& workspace = m_document.workspace();
    const bool usesPictures = workspace.canEvaluate()
        && (workspace.calibrationSource()->holdsPictures()
            || workspace.evaluationSource()->holdsPictures());
    // The file that was refused may have been mended since.
    if (!usesPictures
        && (start.preprocessing == Preprocessing() || !start.preprocessing.refusal.empty()))
        start.preprocessing = usualPreprocessing(workspace.model());
    auto* dialog = new DataDialog(m_document, start, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        setData(dialog->settings());
        m_dataIsFromDialog = true;
    });
    dialog->open();
}

void FileMenu::whenSaved(const std::function<void()>& proceed)
{
    if (!m_document.isOpen() || !m_document.isModified()) {
        proceed();
        return;
    }
    askQuestion(parentWidget(),
                tr("Save your work on %1 as a project?")
                    .arg(toQString(m_document.modelPath().filename().string())),
                {{"saveFirst", tr("&Save"), QMessageBox::AcceptRole,
                  [this, proceed] { save(false, proceed); }},
                 {"discard", tr("&Don't Save"), QMessageBox::DestructiveRole, proceed},
                 {"stay", tr("Cancel"), QMessageBox::RejectRole, {}}});
}

void FileMenu::save(bool asksForPath, const std::function<void()>& then)
{
    const Path& known = m_document.projectPath();
    if (!asksForPath && !known.empty()) {
        saveTo(known, then);
        return;
    }
    FileQuestion{Kind::SaveFile, tr("Save Project"), tr("Projects (*.qscope)"),
                 known.empty() ? besideModel(m_document.modelPath(), projectExtension) : known}
        .ask(parentWidget(), [this, then](const Path& path) { saveTo(path, then); });
}

void FileMenu::saveTo(const Path& path, const std::function<void()>& then)
{
    const Live<Comparison>& figures = m_results.comparison();
    const Choices choices{m_document.recipe(),
                          m_document.cards(),
                          m_document.currentLayer().value_or(0),
                          figures.isFresh ? figures.value : std::nullopt,
                          m_document.runs(),
                          m_document.keepsExamples()};
    m_saveLane.start(
        [this, path, then, choices, workspace = m_document.workspace(),
         inputs = m_document.inputPaths(m_document.projectPath()),
         revision = m_document.revision()](const Job& job, const JobLane::Deliver& deliver) {
            saveProject(workspace, choices, path, true, job, inputs);
            deliver([this, path, then, workspace, revision] {
                emit written(tr("Saved %1").arg(fromPath(path)));
                if (&workspace.model() != &m_document.workspace().model())
                    return;
                m_document.setProjectPath(path);
                // What was edited during the saving is still unsaved.
                if (revision == m_document.revision())
                    m_document.history().setClean();
                if (then)
                    whenSaved(then);
            });
        });
}

void FileMenu::offerToLocate(const Path& project, const Path& model,
                             const std::optional<Path>& recoveredFor)
{
    const auto locate = [this, project, model, recoveredFor] {
        FileQuestion{
            Kind::OpenFile, tr("Locate %1").arg(toQString(model.filename().string())),
            tr("Models (*.onnx *.gguf *.safetensors *.safetensors.index.json);;All files (*)"),
            project.parent_path()}
            .ask(parentWidget(), [this, project, recoveredFor](const Path& moved) {
                m_document.openProject(project, recoveredFor, moved);
            });
    };
    askQuestion(parentWidget(),
                tr("The project's model is no longer at %1. If it has moved, you can locate it.")
                    .arg(toQString(model.string())),
                {{"locate", tr("&Locate…"), QMessageBox::AcceptRole, locate},
                 {"stay", tr("Cancel"), QMessageBox::RejectRole, {}}},
                QMessageBox::Warning);
}

void FileMenu::showExportDialog(const std::optional<RecipeRun>& run)
{
    if (!m_results.outcome().isFresh)
        m_results.refresh();
    auto* dialog = new ExportDialog(m_document, m_results, m_exportPath, run, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &ExportDialog::exported, this,
            [this](const Path& path) { m_exportPath = path; });
    dialog->open();
}

void FileMenu::exportReport(const Path& path)
{
    m_reportLane.start(
        [this, path, workspace = m_document.workspace(),
         recipe = m_document.recipe()](const Job& job, const JobLane::Deliver& deliver) {
            deliver([this, path, report = makeReport(workspace, recipe, job)] {
                m_document.attempt([&] {
                    writeForUser(m_document, path, reportPage(report));
                    emit written(tr("Wrote %1").arg(fromPath(path)));
                });
            });
        });
}

void FileMenu::showError(const QString& message)
{
    const bool asksAgain = std::exchange(m_dataIsFromDialog, false);
    askQuestion(parentWidget(), message,
                {{"ok", tr("OK"), QMessageBox::AcceptRole,
                  [this, asksAgain] {
                      if (asksAgain)
                          chooseData();
                  }}},
                QMessageBox::Warning);
}

} // namespace quantscope
