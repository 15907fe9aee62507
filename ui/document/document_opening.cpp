// The part of the Document that opens models, projects, data and quantized files.

#include "engine/plan/target_profile.h"
#include "engine/workspace/data_opening.h"
#include "engine/workspace/file_comparison.h"
#include "ui/document/document.h"

namespace quantscope {
namespace {

Workspace calibrated(const Workspace& workspace, const DataSettings& data, const Job& job)
{
    Workspace result = workspace.withData(data, job);
    result.calibration(job);
    result.dataFingerprint(job);
    return result;
}

} // namespace

void Document::open(const Path& model, const DataSettings& data, std::size_t firstLayer)
{
    openBeside(model, data, firstLayer, {});
}

void Document::addFloatModel(const Path& model)
{
    openBeside(model, workspace().dataSettings(), 0, m_modelPath);
}

void Document::openBeside(const Path& model, const DataSettings& data, std::size_t firstLayer,
                          const Path& audited)
{
    m_loading.start([this, model, data, firstLayer, audited, backend = m_backend,
                     runtime = m_runtime](const Job& job, const JobLane::Deliver& deliver) {
        const Workspace opened = Workspace::open(model, backend, job).withRuntime(runtime);
        const std::vector<FileLayer> quantized = readQuantizedLayers(opened.model(), job);
        if (!audited.empty() && !quantized.empty())
            throw badInput(shown(model),
                           " is quantized too. Choose the model that it was made from.");
        // A model that does not belong to the file is refused while that is still on show.
        const FileComparison compared =
            audited.empty() ? FileComparison() : compareFile(opened, audited, job);
        job.throwIfCancelled();
        deliver([=, this, names = nameLayers(opened.model())] {
            m_projectPath.clear();
            adoptModel(
                opened,
                {plainRecipeFor({.target = usualTargetOf(opened.model())}), m_cards, firstLayer},
                names, quantized);
            if (!audited.empty())
                adoptAudited(audited, compared);
        });
        if (!data.calibration.empty())
            deliver([this,
                     withData = calibrated(opened, withUsualPreprocessing(opened.model(), data),
                                           job)] { adopt({.workspace = withData}); });
    });
}

void Document::openProject(const Path& path, const std::optional<Path>& recoveredFor,
                           const Path& movedModel)
{
    m_loading.start([this, path, recoveredFor, movedModel, backend = m_backend,
                     runtime = m_runtime](const Job& job, const JobLane::Deliver& deliver) {
        const Path model = movedModel.empty() ? modelOfProject(path) : movedModel;
        if (std::error_code ignored; !std::filesystem::exists(model, ignored)) {
            deliver([this, path, model, recoveredFor] {
                emit modelMissing(path, model, recoveredFor);
            });
            return;
        }
        bool isShown = false;
        const auto show = [&](const OpenedProject& opened) {
            isShown = true;
            deliver([this, opened, path, recoveredFor, movedModel,
                     names = nameLayers(opened.workspace.model())] {
                m_projectPath = recoveredFor.value_or(path);
                adoptModel(opened.workspace, opened.choices, names);
                if (recoveredFor || !movedModel.empty())
                    m_history.resetClean();
            });
        };
        const OpenedProject opened = openProjectWith(path, movedModel, backend, job, runtime, show);
        job.throwIfCancelled();
        if (isShown)
            deliver([this, workspace = opened.workspace] {
                adopt({.workspace = workspace, .keepsFigures = true});
            });
        else
            show(opened);
        QStringList notices;
        for (const std::string& notice : opened.notices)
            notices << QString::fromStdString(notice);
        if (!notices.isEmpty())
            deliver([this, notices] { emit noticed(notices.join("\n\n")); });
    });
}

void Document::setData(const DataSettings& data)
{
    m_loading.start(
        [this, data, before = workspace()](const Job& job, const JobLane::Deliver& deliver) {
            deliver([this, withData = calibrated(before, data, job)] {
                edit(tr("Choose Data"), {.workspace = withData});
            });
        });
}

void Document::setAudited(const Path& path)
{
    m_loading.start([this, path, workspace = workspace()](const Job& job,
                                                          const JobLane::Deliver& deliver) {
        deliver([this, path,
                 compared = path.empty() ? FileComparison() : compareFile(workspace, path, job)] {
            adoptAudited(path, compared);
        });
    });
}

void Document::adoptAudited(const Path& path, const FileComparison& compared)
{
    m_auditedPath = path;
    m_audited = compared;
    emit auditedChanged();
    if (!path.empty())
        recordRun(runOf(workspace(), path, compared));
}

void Document::adoptModel(const Workspace& workspace, const Choices& choices,
                          std::vector<LayerName> names, std::vector<FileLayer> quantized)
{
    m_workspace =
        std::make_shared<Workspace>(workspace.withBackend(m_backend).withRuntime(m_runtime));
    m_modelPath = workspace.model().path();
    m_names = std::move(names);
    m_runs = choices.runs;
    m_keepsExamples = choices.keepsExamples;
    m_auditedPath.clear();
    m_audited = {};
    m_recipe = choices.recipe;
    m_recipePath.clear();
    m_cards = completeCards(choices.cards, workspace.model().gguf() != nullptr);
    m_savedFigures = workspace.runtime().info() == m_workspace->runtime().info() ? choices.figures
                                                                                 : std::nullopt;
    m_applied = schemesByLayer(m_recipe, workspace.model().layers(), hasData());
    m_current = m_applied.empty()
        ? std::nullopt
        : std::optional(std::min(choices.currentLayer, m_applied.size() - 1));
    m_quantizer.reset();
    m_pinned.reset();
    m_selection.clear();
    m_quantizedLayers = std::move(quantized);
    ++m_revision;
    m_history.clear();
    emit modelChanged();
    emit workspaceChanged();
    emit runsChanged();
    emit pinnedChanged();
    emit projectPathChanged();
}

} // namespace quantscope
