#include "ui/dialogs/export_dialog.h"

#include "engine/data/folder_listing.h"
#include "engine/report/answer_text.h"
#include "ui/dialogs/verdict_banner.h"
#include "ui/shell/outcome_strip.h"
#include "ui/shell/progress_strip.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/rich_text.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QMessageBox>
#include <QPushButton>
#include <QTextBrowser>

namespace quantscope {
namespace {

void describe(const Comparison& comparison, RichText& text)
{
    text.addHeading(ExportDialog::tr("Run %1, by %2, on %3")
                        .arg(toQString(describe(comparison.execution)),
                             toQString(comparison.runtime.description()),
                             toQString(comparison.describeSamples())));
    for (const auto& [name, agreement] : comparison.outputs) {
        QString figures = ExportDialog::tr("SQNR %1").arg(toQString(describeOutput(agreement)));
        if (const std::optional<double> cosine = agreement.cosine())
            figures += ExportDialog::tr(", cosine %1").arg(*cosine, 0, 'f', 6);
        text.addRow(toQString(name), figures);
    }
    for (const DiscreteAgreement& output : comparison.discreteOutputs)
        text.addRow(toQString(output.name), toQString(describeOutput(output)));
    text.addRow(ExportDialog::tr("Task"),
                toQString(concat(nameOf(comparison.task.kind),
                                 comparison.task.note.empty() ? "" : ". ", comparison.task.note)));
    if (comparison.top1)
        text.addRow(ExportDialog::tr("Top-1"), top1Text(*comparison.top1));
    else if (comparison.hasLabels)
        text.addParagraph(
            ExportDialog::tr("There is no top-1: %1.").arg(toQString(comparison.whyNoTop1)));
}

/// With `listsNames` a paragraph for each entry, and otherwise one for each of the commonest
/// reasons.
void describe(const QString& heading, const std::vector<Skipped>& entries, bool listsNames,
              RichText& text)
{
    constexpr std::size_t mostReasons = 4;
    if (!entries.empty())
        text.addHeading(heading);
    std::vector<std::pair<Skipped, std::size_t>> rows;
    for (const Skipped& entry : entries) {
        const auto same =
            std::ranges::find(rows, entry.reason, [](const auto& row) { return row.first.reason; });
        ++(listsNames || same == rows.end() ? rows.emplace_back(entry, 0) : *same).second;
    }
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
    for (std::size_t i = 0; i < rows.size() && (listsNames || i < mostReasons); ++i) {
        const auto& [entry, count] = rows[i];
        text.addParagraph(toQString(
            concat(count == 1 ? entry.id : concat(count, " of them"), ": ", entry.reason, '.')));
    }
    if (!listsNames && rows.size() > mostReasons)
        text.addParagraph(
            ExportDialog::tr("The list by name has %1 more.").arg(rows.size() - mostReasons));
}

} // namespace

ExportDialog::ExportDialog(const Document& document, const LiveResults& results, const Path& start,
                           const std::optional<RecipeRun>& run, QWidget* parent)
    : QDialog(parent)
    , m_document(document)
    , m_results(results)
    , m_recipe(run ? run->recipe : document.recipe())
    , m_path(new PathField("exportPath",
                           isFolder(document.modelPath()) ? tr("The folder to write")
                                                          : tr("The file to write")))
    , m_verify(new QCheckBox(tr("&Run the written file against the float model")))
    , m_banner(new VerdictBanner)
    , m_warnings(yielding(wrapped(plainLabel({}, "exportWarnings"))))
    , m_listsNames(new QCheckBox(tr("&List the layers by name")))

    , m_report(new QTextBrowser)
    , m_export(new QPushButton(tr("Export")))
    , m_close(new QPushButton(tr("Close")))
{
    setWindowTitle(tr("Export Model"));
    resize(760, 560);
    QPalette colours = palette();
    colours.setColor(QPalette::WindowText, gradeColor(static_cast<int>(Grade::Fair), palette()));
    m_warnings->setPalette(colours);
    m_warnings->hide();
    m_listsNames->setObjectName("listNames");
    connect(m_listsNames, &QCheckBox::toggled, this, [this] {
        if (m_showDetails)
            m_showDetails();
    });
    m_path->addButton(
        tr("Browse…"),
        isFolder(document.modelPath())
            ? FileQuestion{FileQuestion::Kind::OpenFolder, windowTitle(), {}, start.parent_path()}
            : FileQuestion{FileQuestion::Kind::SaveFile, windowTitle(),
                           document.isGguf() ? tr("GGUF models (*.gguf)")
                                             : tr("ONNX models (*.onnx)"),
                           start});
    m_path->setPath(start);
    m_verify->setChecked(true);
    if (!document.hasData())
        m_verify->setText(tr("Load the w&ritten file into ONNX Runtime"));
    m_report->setObjectName("exportReport");
    m_report->setTabChangesFocus(true);
    m_report->document()->setDocumentMargin(9);
    m_export->setObjectName("startExport");
    m_export->setDefault(true);

    auto* buttons = new QHBoxLayout;
    buttons->addWidget(new ProgressStrip({&m_lane}), 1);
    buttons->addSpacing(12);
    buttons->addWidget(m_close);
    buttons->addWidget(m_export);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 16);
    layout->addWidget(m_banner);
    layout->addWidget(m_warnings);
    layout->addSpacing(4);
    layout->addWidget(m_report, 1);
    layout->addWidget(m_listsNames);
    layout->addSpacing(4);
    layout->addWidget(m_path);

    layout->addWidget(m_verify);
    layout->addLayout(buttons);
    m_path->setFocus();

    connect(m_export, &QPushButton::clicked, this, &ExportDialog::confirmAndExport);
    connect(m_close, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_path, &PathField::changed, this, &ExportDialog::updateControls);
    connect(&m_lane, &JobLane::changed, this, &ExportDialog::updateControls);
    connect(&m_lane, &JobLane::failed, this,
            [this](const QString& message) { showProblem(tr("Nothing was written"), message); });
    connect(&results, &LiveResults::outcomeChanged, this, &ExportDialog::showForecast);
    connect(&results, &LiveResults::speedChanged, this, &ExportDialog::showForecast);
    if (run && m_recipe != document.recipe()) {
        m_started = true; // The forecast is of another recipe.
        m_banner->setFigures(
            run->quality ? std::optional(Verdict{*run->quality, "That is by its quality alone."})
                         : std::nullopt,
            *run, document.workspace().model().bytesOnDisk());
        showProblem(tr("Ready to export run #%1").arg(run->number), toQString(run->name));
    }
    showForecast();
    updateControls();
}

void ExportDialog::done(int result)
{
    m_lane.cancel();
    QDialog::done(result);
}

void ExportDialog::showForecast()
{
    if (m_started)
        return;
    const Live<Outcome>& outcome = m_results.outcome();
    m_banner->setFigures(std::nullopt, {}, m_document.workspace().model().bytesOnDisk());
    m_report->clear();
    const Live<Outcome>& speed = m_results.speed();
    if (outcome.isFresh && outcome.value) {
        Outcome forecast =
            (speed.isFresh || speed.isPartial) && speed.value ? *speed.value : *outcome.value;
        forecast.comparison = outcome.value->comparison;
        forecast.whyNotTimed = speed.isFresh ? speed.problem.toStdString() : "";
        showOutcome(forecast, tr("Ready to export"));
    } else if (outcome.isFresh) {
        showProblem(tr("This recipe cannot be exported"), outcome.problem);
    }
}

void ExportDialog::showOutcome(const Outcome& outcome, const QString& heading)
{
    RecipeRun figures;
    figures.adopt(outcome);
    // While the data is being run, a verdict would only say that the quality is unmeasured.
    const bool isAwaited = !m_started && !m_results.comparison().isFresh;
    m_banner->setFigures(isAwaited ? std::nullopt : std::optional(outcome.verdict()), figures,
                         outcome.inputBytes);

    QStringList warnings;
    for (const std::vector<std::string>& each :
         {m_document.workspace().dataWarnings(), outcome.warnings()}) {
        for (const std::string& warning : each)
            warnings << "⚠ " + toQString(warning);
    }
    m_warnings->setText(warnings.join('\n'));
    m_warnings->setVisible(!warnings.isEmpty());
    m_showDetails = [this, outcome, heading] { showDetails(outcome, heading); };
    m_showDetails();
}

void ExportDialog::showDetails(const Outcome& outcome, const QString& heading)
{
    const bool listsNames = m_listsNames->isChecked();
    RichText text(palette());
    text.addHeading(heading);
    text.addRow(
        tr("Quantized"),
        tr("%1 of the %2 of weights, in %3 of %4")
            .arg(toQString(outcome.weights.percent()), bytesText(outcome.weights.totalBytes))
            .arg(outcome.plan.quantized.size())
            .arg(toQString(countOf(outcome.plan.layers.size(), "layer"))));
    text.addRow(tr("Form"),
                tr("%1, for %2")
                    .arg(toQString(titleOf(outcome.plan.destination.form)),
                         toQString(titleOf(outcome.plan.destination.target))));
    text.addRow(
        tr("Runtime"),
        toQString(describeOldestRuntime(outcome.oldestRuntime, outcome.plan.destination.target)));
    if (outcome.plan.floatTypes)
        text.addRow(tr("Float type"), toQString(outcome.plan.floatTypes->summary()));
    if (!outcome.inputs.empty())
        text.addRow(tr("Fixed shapes"), toQString(outcome.fixedShapes()));
    if (outcome.leftToCpu)
        text.addRow(tr("Provider"), toQString(quantscope::describe(*outcome.leftToCpu)));
    if (!outcome.dataFile.empty())
        text.addRow(tr("Tensors in"), fromPath(outcome.dataFile.filename()));
    if (!outcome.recovery.empty())
        text.addRow(tr("Recovery"), toQString(summaryOf(outcome.recovery)));
    for (const auto& [kernel, ids] :
         layersByKernel(outcome.kernels.value_or(std::vector<LayerKernel>())))
        text.addRow(tr("Run as %1").arg(toQString(kernel)),
                    toQString(listsNames ? listOf(ids, ids.size()) : countOf(ids.size(), "layer")));
    if (outcome.latency)
        text.addRow(tr("Latency"), latencyText(*outcome.latency));
    else if (!outcome.whyNotTimed.empty())
        text.addRow(tr("Not timed"), toQString(outcome.whyNotTimed));
    if (outcome.comparison)
        describe(*outcome.comparison, text);
    describe(tr("Left in float"), outcome.plan.skipped, listsNames, text);
    if (outcome.plan.floatTypes)
        describe(tr("Kept in float32"), outcome.plan.floatTypes->kept, listsNames, text);
    if (outcome.plan.integerGraph)
        describe(tr("Falls back to float or to the CPU"), outcome.plan.integerGraph->fallbacks,
                 true, text);
    describe(tr("Notes"), outcome.plan.notes, listsNames, text);
    m_report->setHtml(text.html());
}

void ExportDialog::showProblem(const QString& heading, const QString& message)
{
    m_showDetails = nullptr;
    RichText text(palette());
    text.addHeading(heading);
    text.addParagraph(message);
    m_report->setHtml(text.html());
}

void ExportDialog::updateControls()
{
    const bool idle = !m_lane.isBusy();
    const bool isWritten = !m_written.empty() && m_path->path() == m_written;
    m_export->setEnabled(idle && !isWritten && !m_path->path().empty());
    (isWritten ? m_close : m_export)->setDefault(true);
    m_path->setEnabled(idle);
    m_verify->setEnabled(idle);
}

void ExportDialog::confirmAndExport()
{
    std::error_code ignored;
    const bool writesFolder = isFolder(m_document.modelPath());
    if (Path path = m_path->path(); !writesFolder && path.has_filename() && !path.has_extension()
        && !std::filesystem::exists(path, ignored))
        m_path->setPath(path += m_document.isGguf() ? ".gguf" : ".onnx");
    if (writesFolder
            ? !isFolder(m_path->path()) || std::filesystem::is_empty(m_path->path(), ignored)
            : !std::filesystem::is_regular_file(m_path->path(), ignored)) {
        startExport();
        return;
    }
    auto* question =
        new QMessageBox(QMessageBox::Question, windowTitle(), {}, QMessageBox::Cancel, this);
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->setTextFormat(Qt::PlainText);
    question->setText(tr("%1 exists already. Replace it?").arg(fromPath(m_path->path())));
    QPushButton* replace = question->addButton(tr("Replace"), QMessageBox::AcceptRole);
    replace->setObjectName("replace");
    connect(replace, &QPushButton::clicked, this, &ExportDialog::startExport);
    question->open();
}

void ExportDialog::startExport()
{
    m_started = true;
    const ExportOptions options{m_path->path(), m_verify->isChecked(), m_document.inputPaths()};
    m_lane.start([this, options, recipe = m_recipe, workspace = m_document.workspace()](
                     const Job& job, const JobLane::Deliver& deliver) {
        deliver(
            [this, path = options.output, outcome = workspace.exportModel(recipe, options, job)] {
                m_written = path;
                showOutcome(outcome, tr("Written to %1").arg(fromPath(path)));
                emit exported(path);
            });
    });
}

} // namespace quantscope
