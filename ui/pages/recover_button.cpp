#include "ui/pages/recover_button.h"

#include "viewers/kit/words.h"

#include <QMenu>

namespace quantscope {

RecoverButton::RecoverButton(Document& document, QWidget* parent)
    : QPushButton(parent)
    , m_document(document)
{
    setObjectName("recover");
    setAccessibleName(tr("Recover accuracy"));
    setToolTip(asToolTip(tr("Chooses ways to win back accuracy that quantization has cost.")));
    setMinimumWidth(fontMetrics().horizontalAdvance(tr("Recover: %1").arg(0)) + 40);
    setMenu(new QMenu(this));
    menu()->setToolTipsVisible(true);
    addStep(RecoveryStep::Equalize, tr("&Equalize Layers"),
            tr("Evens out the channels' ranges between a layer and the one that it feeds."));
    addStep(RecoveryStep::Smooth, tr("&Smooth Activations"),
            tr("Narrows the widest channels of each input, and widens the weights to match."));
    addStep(RecoveryStep::Rotate, tr("&Rotate Inputs"),
            tr("Mixes the channels of each product's input, which spreads its outliers out. It "
               "needs no data."));
    menu()->addSeparator();
    addStep(RecoveryStep::Bias, tr("Correct &Biases"),
            tr("Cancels the mean error that rounded weights leave in each output channel."));
    addStep(RecoveryStep::Gptq, tr("Compensate Rounding (&GPTQ)"),
            tr("Lets the weights that are yet to be rounded make up for each rounding error."));
    addStep(RecoveryStep::Learned, tr("&Learn Rounding"),
            tr("Chooses each layer's codes by gradient descent on the error in its result."));
    follow();
    connect(&document, &Document::workspaceChanged, this, &RecoverButton::follow);
    connect(&document, &Document::recipeChanged, this, &RecoverButton::follow);
}

void RecoverButton::addStep(RecoveryStep step, const QString& text, const QString& meaning)
{
    QAction* action = menu()->addAction(text);
    action->setObjectName(toQString(concat("recover-", nameOf(step))));
    action->setCheckable(true);
    connect(action, &QAction::triggered, this, [this, step](bool isOn) {
        RecoverySteps steps = m_document.recipe().recover;
        steps.set(step, isOn);
        m_document.setRecoverySteps(steps);
    });
    m_steps.push_back({step, action, meaning});
}

void RecoverButton::follow()
{
    setEnabled(m_document.isOpen() && !m_document.isCheckpoint());
    const RecoverySteps chosen = m_document.recipe().recover;
    setText(chosen.any() ? tr("Recover: %1").arg(chosen.names().size()) : tr("Recover"));
    for (const auto& [step, action, meaning] : m_steps) {
        RecoverySteps alone;
        alone.set(step);
        const std::optional<std::string> obstacle =
            m_document.isOpen() ? m_document.workspace().whyNoRecovery(alone) : std::nullopt;
        action->setChecked(chosen.has(step));
        action->setEnabled(!obstacle || chosen.has(step));
        action->setToolTip(asToolTip(obstacle ? toQString(*obstacle) : meaning));
    }
}

} // namespace quantscope
