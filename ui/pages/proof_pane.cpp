#include "ui/pages/proof_pane.h"

#include "engine/report/answer_text.h"
#include "ui/widgets/rich_text.h"
#include "viewers/kit/words.h"

namespace quantscope {
ProofPane::ProofPane(QWidget* parent)
    : QTextBrowser(parent)
{
    setObjectName("proof");
    setAccessibleName(tr("Figures on the evaluation data"));
    setTabChangesFocus(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    document()->setDocumentMargin(8);
}

void ProofPane::setProof(const Comparison* proof)
{
    clear();
    if (proof == nullptr)
        return;
    RichText text(palette());
    text.addHeading(
        (proof->onOwnState ? tr("On %1, run %2, on its own state") : tr("On %1, run %2"))
            .arg(toQString(proof->describeSamples()), toQString(describe(proof->execution))));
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
    text.addParagraph(
        toQString(concat(describeTask(proof->task), ' ', gradeQuality(*proof).reason)));
    for (const std::string& sentence : describeAnswers(*proof))
        text.addParagraph(toQString(sentence));
    if (proof->hasLabels && !proof->top1)
        text.addParagraph(tr("No top-1: %1.").arg(toQString(proof->whyNoTop1)));
    if (!proof->worstSamples.empty())
        text.addParagraph(tr("The Answers page shows the worst samples."));
    setHtml(text.html());
}

} // namespace quantscope
