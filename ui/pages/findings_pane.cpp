#include "ui/pages/findings_pane.h"

#include "ui/widgets/labels.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QPushButton>

#include <utility>

namespace quantscope {
namespace {

/// A card that says what is wrong in `evidence`, and then how to fix it and what that gains.
QWidget* cardWith(const QString& title, const QList<QLabel*>& evidence, QLabel* fix,
                  QPushButton* apply, QLabel* gain)
{
    auto* offer = new QHBoxLayout;
    offer->addWidget(yielding(wrapped(fix)), 1);
    offer->addWidget(apply);
    auto* body = new QVBoxLayout;
    body->setContentsMargins(8, 0, 6, 6);
    body->setSpacing(4);
    for (QLabel* label : evidence)
        body->addWidget(yielding(label));
    body->addLayout(offer);
    body->addWidget(yielding(wrapped(quiet(gain))));
    auto* card = new PlotFrame(title);
    card->row()->addLayout(body);
    return card;
}

QWidget* cardFor(const LayerDiagnosis& layer, const Finding& finding, QPushButton* apply)
{
    QWidget* card = cardWith(toQString(titleOf(finding.evidence.cause)),
                             {quiet(plainLabel(toQString(layer.id), "layer")),
                              wrapped(plainLabel(toQString(finding.evidence.text)))},
                             plainLabel(toQString(finding.fixText), "fix"), apply,
                             plainLabel(toQString(describeGain(finding)), "gain"));
    card->setObjectName(toQString(nameOf(finding.evidence.cause)));
    return card;
}

QWidget* cardFor(const Diagnosis& diagnosis, const MeasuredRecipe& remedy, QPushButton* apply)
{
    QWidget* card =
        cardWith(FindingsPane::tr("A change to the whole model"), {},
                 plainLabel(FindingsPane::tr("Use %1.").arg(toQString(remedy.name))), apply,
                 plainLabel(toQString(describeRemedy(diagnosis, remedy)), "remedyGain"));
    card->setObjectName("remedy");
    return card;
}

} // namespace

FindingsPane::FindingsPane(QWidget* parent)
    : QScrollArea(parent)
{
    setObjectName("findings");
    setAccessibleName(tr("Findings"));
    PlotFrame::makeStage(*this, false);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
}

void FindingsPane::setFindings(const Diagnosis& diagnosis, const QString& absence)
{
    const std::vector<LayerDiagnosis>& layers = diagnosis.layers;
    const std::vector<const MeasuredRecipe*> remedies = leadingRemedies(diagnosis);
    QStringList texts;
    for (const LayerDiagnosis& layer : layers) {
        for (const Finding& finding : layer.findings)
            texts << toQString(layer.id + finding.evidence.text + finding.fixText
                               + describeGain(finding));
    }
    const bool isEmpty = texts.isEmpty();
    if (isEmpty)
        texts << absence;
    for (const MeasuredRecipe* remedy : remedies)
        texts << toQString(remedy->name + describeRemedy(diagnosis, *remedy));
    if (std::exchange(m_shown, texts) == texts)
        return;

    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins({});
    for (const MeasuredRecipe* remedy : remedies) {
        auto* apply = new QPushButton(tr("Apply"));
        apply->setObjectName("applyRemedy");
        apply->setAccessibleName(tr("Apply %1").arg(toQString(remedy->name)));
        connect(apply, &QPushButton::clicked, this,
                [this, recipe = remedy->recipe] { emit remedyChosen(recipe); });
        column->addWidget(cardFor(diagnosis, *remedy, apply));
    }
    for (const LayerDiagnosis& layer : layers) {
        for (const Finding& finding : layer.findings) {
            auto* apply = new QPushButton(tr("Apply"));
            apply->setObjectName("applyFix");
            apply->setAccessibleName(
                tr("Apply to %1: %2").arg(toQString(layer.id), toQString(finding.fixText)));
            connect(apply, &QPushButton::clicked, this,
                    [this, place = layer.layer, fix = finding.fix] { emit fixChosen(place, fix); });
            column->addWidget(cardFor(layer, finding, apply));
        }
    }
    if (isEmpty) {
        QLabel* label = yielding(wrapped(quiet(plainLabel(absence, "absence"))));
        label->setMargin(8);
        column->addWidget(label);
    }
    column->addStretch();
    // A button of the old content may be the caller.
    if (QWidget* old = takeWidget())
        old->deleteLater();
    setWidget(content);
}

} // namespace quantscope
