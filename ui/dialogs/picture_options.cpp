#include "ui/dialogs/picture_options.h"

#include "engine/data/folder_listing.h"
#include "engine/data/image_folder.h"
#include "engine/tensor/tensor_ops.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/picture_image.h"
#include "viewers/kit/words.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

#include <algorithm>

namespace quantscope {
namespace {

constexpr QSize previewSize(200, 150);

/// The place of the model's own steps in the list of fits, where they follow the plain ones.
constexpr int ownStepsIndex = static_cast<int>(Preprocessing::Fit::Pad) + 1;

QLineEdit* field(const char* name, const QString& text, const QString& placeholder)
{
    auto* edit = new QLineEdit(text);
    edit->setObjectName(name);
    edit->setPlaceholderText(placeholder);
    return edit;
}

QString listText(const std::vector<float>& values)
{
    QStringList parts;
    for (const float value : values)
        parts << QString::number(value);
    return parts.join(", ");
}

/// Returns -1, for no entry, where the user has yet to state the scale.
int scalingIndexOf(const Preprocessing& settings)
{
    return settings.isScaleAssumed() || !settings.refusal.empty()
        ? -1
        : static_cast<int>(settings.scaling);
}

/// The picture, and a caption with the tensor that it becomes.
std::pair<QImage, QString> previewOf(const Path& file, const ImageInput& input)
{
    const PreparedPicture picture = about(shown(file), [&] { return input.prepare(file); });
    const Tensor tensor = input.tensorOf(std::vector(input.batch(), picture)).tensor;
    const auto [least, greatest] = std::ranges::minmax(toVector<float>(tensor));
    return {toImage(picture.preview())
                .scaled(previewSize, Qt::KeepAspectRatio, Qt::SmoothTransformation),
            PictureOptions::tr("%1, values %2")
                .arg(toQString(toString(tensor.shape())), toQString(Range{least, greatest}))};
}

} // namespace

PictureOptions::PictureOptions(std::vector<ValueInfo> inputs, const Preprocessing& start,
                               QWidget* parent)
    : QWidget(parent)
    , m_inputs(std::move(inputs))
    , m_start(start)
    , m_preprocessing(start)
    , m_scaling(new QComboBox)
    , m_fit(new QComboBox)
    , m_filter(new QComboBox)
    , m_mean(field("mean", listText(start.mean), tr("one number, or one per channel")))
    , m_deviation(
          field("deviation", listText(start.deviation), tr("one number, or one per channel")))
    , m_size(field("pictureSize",
                   start.size ? QString("%1x%2").arg(start.size->width).arg(start.size->height)
                              : QString(),
                   tr("the model's, or as in 320x240")))
    , m_bgr(new QCheckBox(tr("Channels in the order blue, green, red")))
    , m_preview(plainLabel({}, "preview"))
    , m_caption(wrapped(quiet(plainLabel({}, "previewCaption"))))
{
    m_scaling->setObjectName("pixelValues");
    m_fit->setObjectName("pictureFit");
    m_filter->setObjectName("pictureFilter");
    m_scaling->setPlaceholderText(start.refusal.empty()
                                      ? tr("0 to 1 (assumed)")
                                      : tr("choose, to do without the model's settings"));
    // In the order of their enumerations.
    m_scaling->addItems(
        {tr("0 to 1"), tr("0 to 1, then ImageNet's mean and deviation"), tr("0 to 255")});
    m_fit->addItems({tr("stretch"), tr("crop to the middle"), tr("pad with black")});
    if (!start.steps.empty())
        m_fit->addItem(tr("as the model's settings say"));
    m_filter->addItems({tr("nearest"), tr("Lanczos"), tr("bilinear"), tr("bicubic"), tr("box"),
                        tr("Hamming"), tr("Gaussian")});
    m_scaling->setCurrentIndex(scalingIndexOf(start));
    m_fit->setCurrentIndex(start.steps.empty() ? static_cast<int>(start.fit) : ownStepsIndex);
    m_filter->setCurrentIndex(static_cast<int>(start.filter));
    m_bgr->setChecked(start.bgr);
    m_preview->setFixedSize(previewSize);
    m_preview->setAlignment(Qt::AlignCenter);
    m_caption->setAlignment(Qt::AlignHCenter | Qt::AlignTop);
    m_caption->setFixedSize(previewSize.width() + 20, 3 * fontMetrics().height());

    auto* form = new QFormLayout;
    form->addRow(tr("&Pixel values"), m_scaling);
    form->addRow(tr("&Mean"), m_mean);
    form->addRow(tr("&Deviation"), m_deviation);
    form->addRow(tr("Si&ze"), m_size);
    form->addRow(tr("&Fit"), m_fit);
    form->addRow(tr("Resamplin&g"), m_filter);
    form->addRow(QString(), m_bgr);
    auto* side = new QVBoxLayout;
    side->addWidget(m_preview, 0, Qt::AlignHCenter);
    side->addWidget(m_caption);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addLayout(form, 1);
    row->addLayout(side);
    setMinimumHeight(sizeHint().height());
    hide();

    for (const QComboBox* box : {m_scaling, m_fit, m_filter})
        connect(box, &QComboBox::currentIndexChanged, this, &PictureOptions::refresh);
    for (const QLineEdit* edit : {m_mean, m_deviation, m_size})
        connect(edit, &QLineEdit::textChanged, this, &PictureOptions::refresh);
    connect(m_bgr, &QCheckBox::toggled, this, &PictureOptions::refresh);
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_preview->clear();
        m_caption->setText(message);
        m_caption->setToolTip(message.toHtmlEscaped());
    });
}

void PictureOptions::setFolders(std::vector<Path> folders)
{
    m_folders = std::move(folders);
    refresh();
}

Preprocessing PictureOptions::chosen() const
{
    const auto textOf = [](const QLineEdit* edit) { return edit->text().trimmed().toStdString(); };
    // A field shows only six digits, so it is read only once it has been changed.
    const auto valuesIn = [&](const QLineEdit* edit, const std::vector<float>& start) {
        if (edit->text() == listText(start))
            return start;
        return textOf(edit).empty() ? std::vector<float>() : parseChannelValues(textOf(edit));
    };
    Preprocessing settings = m_start;
    if (const int index = m_scaling->currentIndex(); index >= 0 && index != scalingIndexOf(m_start))
        settings.stateScale(static_cast<Preprocessing::Scaling>(index));
    settings.mean = valuesIn(m_mean, m_start.mean);
    settings.deviation = valuesIn(m_deviation, m_start.deviation);
    settings.bgr = m_bgr->isChecked();
    settings.filter = static_cast<Preprocessing::Filter>(m_filter->currentIndex());
    if (m_fit->currentIndex() != ownStepsIndex) {
        settings.steps.clear();
        settings.fit = static_cast<Preprocessing::Fit>(m_fit->currentIndex());
        settings.size =
            textOf(m_size).empty() ? std::nullopt : std::optional(parseSize(textOf(m_size)));
    }
    return settings;
}

void PictureOptions::refresh()
{
    m_size->setEnabled(m_fit->currentIndex() != ownStepsIndex);
    try {
        m_preprocessing = chosen();
    } catch (const Error& error) {
        m_lane.start([error](const Job& /*job*/, const JobLane::Deliver& /*deliver*/) {
            throw Error(error);
        });
        m_isValid = false;
        emit changed();
        return;
    }
    m_isValid = true;
    emit changed();
    m_lane.start([this, folders = m_folders, inputs = m_inputs,
                  steps = m_preprocessing](const Job& job, const JobLane::Deliver& deliver) {
        std::vector<Path> first;
        for (const Path& folder : folders) {
            if (first.empty() && isFolder(folder))
                first = picturesIn(folder, 1, job);
        }
        deliver([this, hasPictures = !first.empty()] {
            if (isHidden() != hasPictures)
                return;
            setVisible(hasPictures);
            window()->adjustSize();
        });
        if (first.empty() || inputs.empty())
            return;
        deliver([this, preview = previewOf(first.front(), ImageInput(inputs, steps))] {
            m_preview->setPixmap(QPixmap::fromImage(preview.first));
            m_caption->setText(preview.second);
            m_caption->setToolTip({});
        });
    });
}

} // namespace quantscope
