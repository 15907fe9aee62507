#include "ui/pages/proof_pane.h"

#include "engine/data/image_input.h"
#include "engine/report/answer_text.h"
#include "ui/widgets/picture_image.h"
#include "ui/widgets/rich_text.h"
#include "viewers/kit/words.h"

#include <QTextTable>

namespace quantscope {
namespace {

constexpr int samplesPerRow = 4;
constexpr int pictureSide = 72;

/// Of the first input that is one; null if none is.
QImage thumbnailOf(const SampleResult& sample, bool isBgr, qreal pixelRatio)
{
    for (const Tensor& input : sample.inputs) {
        if (const std::optional<Picture> picture = pictureOf(input, isBgr)) {
            const QSize room = QSize(pictureSide, pictureSide) * pixelRatio;
            QImage image = toImage(*picture).scaled(
                room, Qt::KeepAspectRatio,
                picture->width > room.width() ? Qt::SmoothTransformation : Qt::FastTransformation);
            image.setDevicePixelRatio(pixelRatio);
            return image;
        }
    }
    return {};
}

} // namespace

ProofPane::ProofPane(QWidget* parent)
    : QTextBrowser(parent)
{
    setObjectName("proof");
    setAccessibleName(tr("Figures on the evaluation data"));
    setTabChangesFocus(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    document()->setDocumentMargin(8);
}

void ProofPane::setProof(const Comparison* proof, bool isBgr)
{
    clear();
    if (proof == nullptr)
        return;
    RichText text(palette());
    text.addHeading(
        (proof->onOwnState ? tr("On %1, run %2, on its own state") : tr("On %1, run %2"))
            .arg(toQString(countOf(proof->samples, "sample")),
                 toQString(describe(proof->execution))));
    for (const auto& [name, agreement] : proof->outputs) {
        const std::optional<double> cosine = agreement.cosine();
        text.addRow(toQString(name),
                    cosine ? tr("%1, cosine %2")
                                 .arg(toQString(describeOutput(agreement)))
                                 .arg(*cosine, 0, 'f', 6)
                           : toQString(describeOutput(agreement)));
    }
    for (const DiscreteAgreement& output : proof->discreteOutputs)
        text.addRow(toQString(output.name), toQString(describeOutput(output)));
    text.addParagraph(toQString(
        concat(describeTask(proof->task), ' ', proof->task.quality.value_or(Verdict()).reason)));
    for (const std::string& sentence : describeAnswers(*proof))
        text.addParagraph(toQString(sentence));
    if (proof->hasLabels && !proof->top1)
        text.addParagraph(tr("No top-1: %1.").arg(toQString(proof->whyNoTop1)));
    if (!proof->worstSamples.empty())
        text.addHeading(tr("The worst samples"));
    setHtml(text.html());
    appendSamples(proof->worstSamples, isBgr);
}

void ProofPane::appendSamples(const std::vector<SampleResult>& samples, bool isBgr)
{
    if (samples.empty())
        return;
    QTextTableFormat format;
    format.setBorder(0);
    format.setCellSpacing(0);
    format.setCellPadding(3);
    format.setColumnWidthConstraints(QList<QTextLength>(
        samplesPerRow, QTextLength(QTextLength::PercentageLength, 100.0 / samplesPerRow)));
    QTextCursor end(document());
    end.movePosition(QTextCursor::End);
    const int count = static_cast<int>(samples.size());
    const QTextTable* table =
        end.insertTable((count + samplesPerRow - 1) / samplesPerRow, samplesPerRow, format);
    QTextCharFormat small;
    small.setFontPointSize(font().pointSizeF() * 0.9);
    for (int i = 0; i < count; ++i) {
        const SampleResult& sample = samples[i];
        QTextCursor cell =
            table->cellAt(i / samplesPerRow, i % samplesPerRow).firstCursorPosition();
        if (const QImage image = thumbnailOf(sample, isBgr, devicePixelRatioF()); !image.isNull()) {
            cell.insertImage(image);
            cell.insertBlock();
        }
        const QString name =
            sample.name.empty() ? QString("#%1").arg(sample.index) : toQString(sample.name);
        cell.insertText(
            QString("%1: %2\n%3")
                .arg(name, toQString(sample.sqnr),
                     toQString(describeClasses(sample)).replace("->", "→").replace(", ", "\n"))
                .trimmed(),
            small);
    }
}

} // namespace quantscope
