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

/// The picture, and a caption with the tensor that it becomes.
std::pair<QImage, QString> previewOf(const Path& file, const ImageInput& input)
{
    const Picture picture = about(shown(file), [&] { return input.prepare(file); });
    const Tensor tensor = input.tensorOf(std::vector(input.batch(), picture)).tensor;
    const auto [least, greatest] = std::ranges::minmax(toVector<float>(tensor));
    return {toImage(picture).scaled(previewSize, Qt::KeepAspectRatio, Qt::SmoothTransformation),
            PictureOptions::tr("%1, values %2")
                .arg(toQString(toString(tensor.shape())), toQString(Range{least, greatest}))};
}

} // namespace

PictureOptions::PictureOptions(std::vector<ValueInfo> inputs, const Preprocessing& start,
                               QWidget* parent)
    : QWidget(parent)
    , m_inputs(std::move(inputs))
    , m_preprocessing(start)
    , m_scaling(new QComboBox)
    , m_fit(new QComboBox)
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
    // In the order of their enumerations.
    m_scaling->addItems(
        {tr("0 to 1"), tr("0 to 1, then ImageNet's mean and deviation"), tr("0 to 255")});
    m_fit->addItems({tr("stretch"), tr("crop to the middle"), tr("pad with black")});
    m_scaling->setCurrentIndex(static_cast<int>(start.scaling));
    m_fit->setCurrentIndex(static_cast<int>(start.fit));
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

    for (const QComboBox* box : {m_scaling, m_fit})
        connect(box, &QComboBox::currentIndexChanged, this, &PictureOptions::refresh);
    for (const QLineEdit* edit : {m_mean, m_deviation, m_size})
        connect(edit, &QLineEdit::textChanged, this, &PictureOptions::refresh);
    connect(m_bgr, &QCheckBox::toggled, this, &PictureOptions::refresh);
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_preview->clear();
        m_caption->setText(message);
    });
}

void PictureOptions::setFolders(std::vector<Path> folders)
{
    m_folders = std::move(folders);
    refresh();
}

void PictureOptions::refresh()
{
    const auto parsed = [](const QLineEdit* edit, const auto& parse) {
        const std::string text = edit->text().trimmed().toStdString();
        return text.empty() ? std::nullopt : std::optional(parse(text));
    };
    try {
        m_preprocessing = {static_cast<Preprocessing::Scaling>(m_scaling->currentIndex()),
                           static_cast<Preprocessing::Fit>(m_fit->currentIndex()),
                           parsed(m_mean, parseChannelValues).value_or(std::vector<float>()),
                           parsed(m_deviation, parseChannelValues).value_or(std::vector<float>()),
                           m_bgr->isChecked(),
                           parsed(m_size, parseSize),
                           m_preprocessing.cropShare};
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
        });
    });
}

} // namespace quantscope
