#include "ui/dialogs/export_dialog.h"

#include "engine/report/answer_text.h"
#include "engine/workspace/exporting.h"
#include "ui/shell/outcome_strip.h"
#include "ui/shell/progress_strip.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/rich_text.h"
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
    text.addHeading(ExportDialog::tr("Verified: run %1, by ONNX Runtime %2, on %3")
                        .arg(toQString(describe(comparison.execution)), toQString(runtimeVersion()),
                             toQString(countOf(comparison.samples, "sample"))));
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

void describe(const QString& heading, const std::vector<Skipped>& entries, RichText& text)
{
    if (!entries.empty())
        text.addHeading(heading);
    for (const auto& [id, reason] : entries)
        text.addParagraph(toQString(concat(id, ": ", reason, '.')));
}

} // namespace

ExportDialog::ExportDialog(const Document& document, const LiveResults& results, const Path& start,
                           QWidget* parent)
    : QDialog(parent)
    , m_document(document)
    , m_results(results)
    , m_path(new PathField("exportPath", tr("The .onnx file to write")))
    , m_verify(new QCheckBox(tr("&Run the written file against the float model")))
    , m_size(strong(plainLabel({}, "exportSize"), 1.6))

    , m_report(new QTextBrowser)
    , m_export(new QPushButton(tr("Export")))
    , m_close(new QPushButton(tr("Close")))
{
    setWindowTitle(tr("Export Model"));
    resize(700, 500);
    m_path->addButton(
        tr("Browse…"),
        {FileQuestion::Kind::SaveFile, windowTitle(), tr("ONNX models (*.onnx)"), start});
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
    layout->addWidget(m_size);
    layout->addWidget(m_report, 1);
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
    m_size->setText(bytesText(m_document.workspace().model().bytesOnDisk()) + " → …");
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
    m_size->setText(sizeText(outcome));
    RichText text(palette());
    text.addHeading(heading);
    const Verdict verdict = outcome.verdict();
    text.addRow(gradeText(verdict.grade), toQString(verdict.reason));
    if (verdict.grade != Grade::Good)
        text.addRow({}, tr("Auto, in the Analyze menu, searches for a better recipe."));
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
    if (!outcome.recovery.empty())
        text.addRow(tr("Recovery"), toQString(summaryOf(outcome.recovery)));
    for (const auto& [kernel, ids] :
         layersByKernel(outcome.kernels.value_or(std::vector<LayerKernel>())))
        text.addRow(tr("Run as %1").arg(toQString(kernel)), toQString(listOf(ids, 6)));
    if (outcome.latency)
        text.addRow(tr("Latency"), latencyText(*outcome.latency));
    else if (!outcome.whyNotTimed.empty())
        text.addRow(tr("Not timed"), toQString(outcome.whyNotTimed));
    if (outcome.comparison)
        describe(*outcome.comparison, text);
    for (const std::string& warning : m_document.workspace().dataWarnings())
        text.addParagraph(toQString(warning));
    for (const std::string& warning : outcome.warnings())
        text.addParagraph(toQString(warning));
    describe(tr("Left in float"), outcome.plan.skipped, text);
    describe(tr("Notes"), outcome.plan.notes, text);
    m_report->setHtml(text.html());
}

void ExportDialog::showProblem(const QString& heading, const QString& message)
{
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
    if (Path path = m_path->path();
        path.has_filename() && !path.has_extension() && !std::filesystem::exists(path, ignored))
        m_path->setPath(path += ".onnx");
    if (!std::filesystem::is_regular_file(m_path->path(), ignored)) {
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
    const ExportOptions options{m_path->path(), m_verify->isChecked(), {m_document.recipePath()}};
    m_lane.start([this, options, recipe = m_document.recipe(), workspace = m_document.workspace()](
                     const Job& job, const JobLane::Deliver& deliver) {
        deliver(
            [this, path = options.output, outcome = writeExport(workspace, recipe, options, job)] {
                m_written = path;
                showOutcome(outcome, tr("Written to %1").arg(fromPath(path)));
                emit exported(path);
            });
    });
}

} // namespace quantscope
