#include "ui/dialogs/data_dialog.h"

#include "engine/data/input_roles.h"
#include "engine/workspace/data_opening.h"
#include "ui/dialogs/picture_options.h"
#include "ui/dialogs/state_options.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/words.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPushButton>
#include <QSpinBox>

namespace quantscope {

namespace {

/// At 0 it reads `whenUnset`.
QSpinBox* countBox(const char* name, std::optional<std::size_t> count, const QString& whenUnset)
{
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(0, std::numeric_limits<int>::max());
    box->setSpecialValueText(whenUnset);
    box->setValue(static_cast<int>(count.value_or(0)));
    box->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    return box;
}

std::optional<std::size_t> countIn(const QSpinBox& box)
{
    return box.value() == 0 ? std::nullopt : std::optional<std::size_t>(box.value());
}

QString inputsText(const std::vector<ValueInfo>& inputs)
{
    constexpr qsizetype maxListedInputs = 4;
    QStringList lines;
    for (const ValueInfo& input : inputs)
        lines << toQString(concat(input.name, ": ", describeType(input)));
    if (lines.size() > maxListedInputs)
        lines = lines.first(maxListedInputs - 1)
            << DataDialog::tr("and %1 more").arg(lines.size() + 1 - maxListedInputs);
    return lines.join('\n');
}

} // namespace

DataDialog::DataDialog(const Document& document, const DataSettings& start, QWidget* parent)
    : QDialog(parent)
    , m_workspace(document.sharedWorkspace())
    , m_calibration(new PathField("calibrationPath",
                                  tr("Pictures, recordings, text, arrays, or the word random")))
    , m_samples(countBox("samples", start.samples, tr("all")))
    , m_evaluation(
          new PathField("evaluationPath", tr("A held-out third of the calibration samples")))
    , m_labels(new PathField("labelsPath", tr("Those of the evaluation data, if it has any")))
    , m_pictures(new PictureOptions(m_workspace->model().graph().inputs, start.preprocessing))
    , m_state(new StateOptions(m_workspace->model().graph(), start.state))
    , m_tokenizer(new PathField("tokenizerPath", tr("The tokenizer.json that lies with the model")))
    , m_context(countBox("context", start.text.context, tr("the usual")))
    , m_task(new QComboBox)
    , m_classes(new PathField("classesPath", tr("Those of the model's config.json, if it has any")))
    , m_answer(wrapped(plainLabel({}, "floatAnswer")))
{
    setWindowTitle(tr("Choose Data"));
    setMinimumWidth(680);
    addButtons(document.modelPath().parent_path());
    m_samples->setPrefix(tr("only "));
    m_samples->setToolTip(
        tr("So many are drawn from the whole set. Of a stream, they are the first."));
    m_context->setSuffix(tr(" tokens"));
    m_task->setObjectName("task");
    m_task->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_task->addItem(tr("inferred from the outputs"));
    for (const std::string_view name : allTaskNames())
        m_task->addItem(toQString(name));
    m_task->setCurrentIndex(start.task ? 1 + static_cast<int>(*start.task) : 0);
    m_answer->setAlignment(Qt::AlignTop);
    m_answer->setFixedHeight(3 * fontMetrics().lineSpacing());

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    QPushButton* calibrate = buttons->button(QDialogButtonBox::Ok);
    calibrate->setText(tr("Calibrate"));
    arrange(buttons);

    const auto followFolders = [this] {
        m_pictures->setFolders({m_calibration->path(), m_evaluation->path()});
    };
    for (const auto& [field, path] : {std::pair(m_calibration, start.calibration),
                                      {m_evaluation, start.evaluation},
                                      {m_labels, start.labels},
                                      {m_tokenizer, start.text.tokenizer},
                                      {m_classes, start.classes}}) {
        field->setPath(path);
        connect(field, &PathField::changed, this, followFolders);
    }
    connect(m_pictures, &PictureOptions::changed, this, [this, calibrate] {
        calibrate->setEnabled(!m_calibration->path().empty() && m_pictures->isValid());
        preview();
    });
    connect(m_context, &QSpinBox::valueChanged, this, &DataDialog::preview);
    connect(m_task, &QComboBox::currentIndexChanged, this, &DataDialog::preview);
    connect(&m_lane, &JobLane::failed, m_answer, &QLabel::setText);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    followFolders();
}

void DataDialog::addButtons(const Path& folder)
{
    const QString samples = tr("Text, arrays and recordings (*.txt *.jsonl *.csv *.tsv *.npz *.npy "
                               "*.wav *.flac *.ogg *.opus *.mp3)");
    for (const auto& [field, filter] : {std::pair(m_calibration, samples),
                                        {m_evaluation, samples},
                                        {m_labels, tr("Labels (*.npy *.csv *.tsv *.txt *.json)")},
                                        {m_tokenizer, tr("Tokenizers (*.json)")},
                                        {m_classes, tr("Class names (*.txt *.names)")}})
        field->addButton(
            tr("File…"),
            {FileQuestion::Kind::OpenFile, windowTitle(), filter + tr(";;All files (*)"), folder});
    for (PathField* field : {m_calibration, m_evaluation})
        field->addButton(tr("Folder…"),
                         {FileQuestion::Kind::OpenFolder, windowTitle(), {}, folder});
}

void DataDialog::arrange(QWidget* buttons)
{
    const std::vector<ValueInfo>& inputs = m_workspace->model().graph().inputs;
    const bool takesText = std::ranges::count(inputs, InputRole::Tokens, roleOf) > 0;
    auto* form = new QFormLayout(this);
    form->setContentsMargins(16, 16, 16, 16);
    form->setSpacing(8);
    form->addRow(wrapped(quiet(plainLabel(
        tr("Give a folder of pictures or recordings, a text file, or NumPy arrays that are named "
           "after the inputs. The model is run on them to find its activations' ranges.")))));
    form->addRow(tr("Model inputs"), yielding(plainLabel(inputsText(inputs))));
    form->addRow(tr("&Calibration"), m_calibration);
    form->addRow(tr("&Samples"), m_samples);
    form->addRow(tr("&Evaluation"), m_evaluation);
    form->addRow(tr("&Labels"), m_labels);
    form->addRow(tr("Class &names"), m_classes);
    form->addRow(tr("Tas&k"), m_task);
    form->addRow(tr("T&okenizer"), m_tokenizer);
    form->setRowVisible(m_tokenizer, takesText);
    form->addRow(tr("Conte&xt"), m_context);
    form->setRowVisible(m_context, takesText);
    form->addRow(tr("S&tate"), m_state);
    // Text brings its own empty caches.
    form->setRowVisible(m_state, m_state->hasChoices() && !(takesText && hasCache(inputs)));
    form->addRow(m_pictures);
    QLabel* answerName = plainLabel(tr("Float model"));
    answerName->setAlignment(Qt::AlignTop);
    form->addRow(answerName, m_answer);
    form->addRow(buttons);
}

void DataDialog::preview()
{
    const bool canRun = !m_calibration->path().empty() && m_pictures->isValid();
    m_answer->setText(canRun ? tr("Running it on the first sample…")
                             : tr("Its answer for the first sample will be shown here."));
    if (!canRun) {
        m_lane.abandon();
        return;
    }
    m_lane.start([this, workspace = m_workspace,
                  chosen = settings()](const Job& job, const JobLane::Deliver& deliver) {
        deliver([this, answer = toQString(previewAnswer(*workspace, chosen, job))] {
            m_answer->setText(answer);
        });
    });
}

DataSettings DataDialog::settings() const
{
    const int task = m_task->currentIndex();
    return {m_calibration->path(),
            countIn(*m_samples),
            m_evaluation->path(),
            m_labels->path(),
            m_pictures->preprocessing(),
            m_state->links(),
            {m_tokenizer->path(), countIn(*m_context)},
            task == 0 ? std::nullopt : std::optional(static_cast<TaskKind>(task - 1)),
            m_classes->path()};
}

} // namespace quantscope
