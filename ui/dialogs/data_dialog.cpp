#include "ui/dialogs/data_dialog.h"

#include "ui/dialogs/picture_options.h"
#include "ui/dialogs/state_options.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/words.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPushButton>
#include <QSpinBox>

namespace quantscope {

DataDialog::DataDialog(const Document& document, const DataSettings& start, QWidget* parent)
    : QDialog(parent)
    , m_calibration(
          new PathField("calibrationPath", tr("A .npy or .npz file, a folder, or the word random")))
    , m_samples(new QSpinBox)
    , m_evaluation(new PathField("evaluationPath", tr("The calibration samples")))
    , m_labels(new PathField("labelsPath", tr("Those of the evaluation data, if it has any")))
    , m_pictures(
          new PictureOptions(document.workspace().model().graph().inputs, start.preprocessing))
    , m_state(new StateOptions(document.workspace().model().graph(), start.state))
{
    setWindowTitle(tr("Choose Data"));
    setMinimumWidth(640);
    const Path folder = document.modelPath().parent_path();
    const QString arrays = tr("NumPy arrays (*.npz *.npy);;All files (*)");
    for (PathField* field : {m_calibration, m_evaluation, m_labels}) {
        field->addButton(
            tr("File…"),
            {FileQuestion::Kind::OpenFile, windowTitle(),
             field == m_labels ? tr("Labels (*.npy *.csv *.tsv *.txt);;All files (*)") : arrays,
             folder});
        if (field != m_labels)
            field->addButton(tr("Folder…"),
                             {FileQuestion::Kind::OpenFolder, windowTitle(), {}, folder});
    }
    m_calibration->setPath(start.calibration);
    m_evaluation->setPath(start.evaluation);
    m_labels->setPath(start.labels);
    m_samples->setRange(0, std::numeric_limits<int>::max());
    m_samples->setSpecialValueText(tr("all"));
    m_samples->setPrefix(tr("the first "));
    m_samples->setValue(static_cast<int>(start.samples.value_or(0)));
    m_samples->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);

    constexpr qsizetype maxListedInputs = 8;
    QStringList inputs;
    for (const ValueInfo& input : document.workspace().model().graph().inputs)
        inputs << toQString(concat(input.name, ": ", describeType(input)));
    if (inputs.size() > maxListedInputs)
        inputs = inputs.first(maxListedInputs)
            << tr("and %1 more").arg(inputs.size() - maxListedInputs);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    QPushButton* calibrate = buttons->button(QDialogButtonBox::Ok);
    calibrate->setText(tr("Calibrate"));

    connect(m_pictures, &PictureOptions::changed, this, [this, calibrate] {
        calibrate->setEnabled(!m_calibration->path().empty() && m_pictures->isValid());
    });
    const auto preview = [this] {
        m_pictures->setFolders({m_calibration->path(), m_evaluation->path()});
    };
    connect(m_calibration, &PathField::changed, this, preview);
    connect(m_evaluation, &PathField::changed, this, preview);
    preview();
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* form = new QFormLayout(this);
    form->setContentsMargins(16, 16, 16, 16);
    form->setSpacing(10);
    form->addRow(wrapped(
        quiet(plainLabel(tr("The model is run on the calibration data to find the ranges of its "
                            "activations. A .npz file holds one array for each input, under its "
                            "name, with the samples along the first axis.")))));
    form->addRow(tr("Model inputs"), yielding(plainLabel(inputs.join('\n'))));
    form->addRow(tr("&Calibration"), m_calibration);
    form->addRow(tr("&Samples"), m_samples);
    form->addRow(tr("&Evaluation"), m_evaluation);
    form->addRow(tr("&Labels"), m_labels);
    form->addRow(tr("S&tate"), m_state);
    form->setRowVisible(m_state, m_state->hasChoices());
    form->addRow(m_pictures);
    form->addRow(buttons);
}

DataSettings DataDialog::settings() const
{
    const auto samples =
        m_samples->value() == 0 ? std::nullopt : std::optional<std::size_t>(m_samples->value());
    return {m_calibration->path(),       samples,         m_evaluation->path(), m_labels->path(),
            m_pictures->preprocessing(), m_state->links()};
}

} // namespace quantscope
